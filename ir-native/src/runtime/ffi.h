/* The calling convention of tvm-ffi, and the tensor of DLPack. */
typedef struct {
  i32 type;
  u32 padding;
  union { i64 integer; f64 real; void *pointer; };
} ir_any;

enum { IR_NONE, IR_INT, IR_BOOL, IR_FLOAT, IR_POINTER, IR_TENSOR = 7, IR_TENSOR_OBJECT = 70 };

typedef struct {
  char *data;
  i32 device_type, device_id, rank;
  u8 code, bits;
  u16 lanes;
  i64 *shape, *strides;
  u64 byte_offset;
} ir_tensor;

/* This is weak, so that the library also loads without tvm-ffi. */
extern void TVMFFIErrorSetRaisedFromCStr(const char *kind, const char *message) __attribute__((weak));

/* The most stack that calls between the program's functions may use. */
#define IR_STACK_BYTES (1 << 20)

#define ir_raise(kind, message) \
  (TVMFFIErrorSetRaisedFromCStr ? TVMFFIErrorSetRaisedFromCStr(kind, message) : (void)0, -1)
#define ir_set_stack_floor(cx) ((cx)->stack_floor = (char *)((u64)ir_stack_here() - IR_STACK_BYTES))

#ifdef IR_ALLOCATES
/* The contexts that no call is using. They keep their memory for the next. */
static ir_context *ir_idle;
static char ir_idle_lock;

static IR_PLAIN ir_context *ir_enter(void) {
  while (__atomic_test_and_set(&ir_idle_lock, __ATOMIC_ACQUIRE)) {}
  ir_context *cx = ir_idle;
  if (cx) ir_idle = cx->next;
  __atomic_clear(&ir_idle_lock, __ATOMIC_RELEASE);
  return cx ? cx : __builtin_calloc(1, sizeof *cx);
}

static IR_PLAIN void ir_leave(ir_context *cx) {
  while (__atomic_test_and_set(&ir_idle_lock, __ATOMIC_ACQUIRE)) {}
  cx->next = ir_idle;
  ir_idle = cx;
  __atomic_clear(&ir_idle_lock, __ATOMIC_RELEASE);
}

IR_COLD __attribute__((destructor)) void ir_free_contexts(void) {
  if (__atomic_test_and_set(&ir_idle_lock, __ATOMIC_ACQUIRE)) return;
  for (ir_context *cx; (cx = ir_idle); __builtin_free(cx)) {
    ir_idle = cx->next;
    ir_free_slots(cx);
  }
  __atomic_clear(&ir_idle_lock, __ATOMIC_RELEASE);
}

#define IR_ENTER(cx) \
  ir_context *cx = ir_enter(); \
  if (!cx) return ir_raise("MemoryError", "out of memory")
#else
/* With no memory to keep, a context can live on the stack. */
#define IR_ENTER(cx) ir_context cx[1]
#define ir_leave(cx)
#endif

/* The body of an exported function, which calls `unpack` with its own parameters. */
#define IR_CALL(unpack) \
  IR_ENTER(cx); \
  ir_set_stack_floor(cx); \
  int status = unpack(cx, args, count, result) < 0 ? ir_raise(cx->problem.kind, cx->problem.message) : 0; \
  ir_leave(cx); \
  return status

/* The tensor in an argument, or null after a failure. `rank` is -1 to accept any type. */
static IR_PLAIN __attribute__((unused))
const ir_tensor *ir_tensor_of(ir_context *cx, const ir_any *argument, const char *name,
                              const char *dtype, int code, int bits, int lanes, int rank) {
  const ir_tensor *it = argument->type == IR_TENSOR ? argument->pointer : 0;
  if (argument->type == IR_TENSOR_OBJECT) it = (const ir_tensor *)((char *)argument->pointer + 24);
  if (!it) return ir_fail(cx, 0, "TypeError", "the argument `%s` must be a tensor", name), it;
  int is_empty = 0, is_negative = 0;
  for (int d = 0; d < it->rank; d++) is_empty |= !it->shape[d], is_negative |= it->shape[d] < 0;
  if (rank >= 0 && (it->code != code || it->bits != bits || it->lanes != lanes))
    ir_fail(cx, 0, "TypeError", "the argument `%s` has the wrong dtype: expected %s", name, dtype);
  else if (rank >= 0 && it->rank != rank)
    ir_fail(cx, 0, "ValueError", "the argument `%s` has the wrong rank: expected %d, found %d", name,
            rank, it->rank);
  else if (it->device_type != 1)
    ir_fail(cx, 0, "ValueError", "the argument `%s` is not on the CPU", name);
  else if (is_negative)
    ir_fail(cx, 0, "ValueError", "the argument `%s` has a negative extent", name);
  else if (!it->data && !is_empty)
    ir_fail(cx, 0, "ValueError", "the argument `%s` has no data", name);
  else
    return it;
  return 0;
}

static IR_PLAIN __attribute__((unused)) i64 ir_stride(const ir_tensor *it, int dimension) {
  if (it->strides) return it->strides[dimension];
  u64 stride = 1;
  for (int d = dimension + 1; d < it->rank; d++) stride *= it->shape[d];
  return stride;
}

#ifdef IR_TAKES_POINTERS
/* Reads a pointer, or the data of a row-major tensor. */
static IR_PLAIN __attribute__((unused))
int ir_pointer_of(ir_context *cx, const ir_any *argument, const char *name, void **pointer) {
  *pointer = argument->type == IR_POINTER ? argument->pointer : 0;
  if (argument->type == IR_POINTER || argument->type == IR_NONE) return 0;
  const ir_tensor *it = ir_tensor_of(cx, argument, name, 0, 0, 0, 0, -1);
  if (!it) return -1;
  u64 stride = 1;
  for (int d = it->rank - 1; d >= 0; stride *= it->shape[d--])
    if (it->shape[d] > 1 && stride && (u64)ir_stride(it, d) != stride)
      return ir_fail(cx, 0, "ValueError", "the argument `%s` is not row-major", name);
  *pointer = (void *)((u64)it->data + it->byte_offset);
  return 0;
}
#endif
