/* The bytes from the start of a tensor's storage to the end of its last element. It is -1 for a
   negative extent, -2 for a negative stride or offset, and more than any memory if it overflows. */
IR_INLINE i64 ir_span(i64 bytes, i64 offset, int rank, const i64 *shape, const i64 *strides) {
  i64 last = offset, count = 1, step;
  int is_empty = 0, is_reversed = offset < 0, overflows = 0;
  for (int d = 0; d < rank; d++) {
    if (shape[d] < 0) return -1;
    is_empty |= shape[d] == 0;
    is_reversed |= strides[d] < 0;
    overflows |= __builtin_mul_overflow(count, shape[d], &count);
    overflows |= __builtin_mul_overflow(shape[d] - 1, strides[d], &step);
    overflows |= __builtin_add_overflow(last, step, &last);
  }
  overflows |= __builtin_add_overflow(last, 1, &last);
  overflows |= __builtin_mul_overflow(last, bytes, &last);
  return is_empty ? 0 : overflows ? __LONG_LONG_MAX__ : is_reversed ? -2 : last;
}

#ifdef IR_ALLOCATES
IR_COLD int ir_grow(ir_context *cx, i64 slot, i64 bytes) {
  if (slot >= cx->slot_count) {
    i64 count = 2 * slot + 4;
    ir_slot *slots = __builtin_realloc(cx->slots, count * sizeof *slots);
    if (!slots) return 0;
    __builtin_memset(slots + cx->slot_count, 0, (count - cx->slot_count) * sizeof *slots);
    cx->slots = slots;
    cx->slot_count = count;
  }
  ir_slot *it = &cx->slots[slot];
  __builtin_free(it->block);
  it->block = bytes < (i64)1 << 56 ? __builtin_malloc(bytes + 64) : 0;
  it->data = (char *)(((u64)it->block + 63) & -64ull);
  it->capacity = bytes;
  return it->block != 0;
}

/* Allocations nest, so each takes the slot after those that are in scope, and none is freed. */
static IR_PLAIN __attribute__((malloc, assume_aligned(64), unused))
void *ir_slot_data(ir_context *cx, i64 slot, i64 bytes) {
  int fits = slot < cx->slot_count && cx->slots[slot].block && cx->slots[slot].capacity >= bytes;
  return fits || ir_grow(cx, slot, bytes) ? cx->slots[slot].data : 0;
}

IR_INLINE void *ir_allocate(ir_context *cx, i64 slot, i64 bytes) {
  void *data = ir_slot_data(cx, slot, bytes);
  /* The address escapes, so that no store moves past the next allocation of the same memory. */
  __asm__ volatile("" : : "r"(data));
  return data;
}

IR_COLD void ir_free_slots(ir_context *cx) {
  for (i64 slot = 0; slot < cx->slot_count; slot++) __builtin_free(cx->slots[slot].block);
  __builtin_free(cx->slots);
}
#else
#define ir_free_slots(cx)
#endif
