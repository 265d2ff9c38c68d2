//! The implementations that are the same for every node, and for every view.

#[doc(hidden)]
#[macro_export]
macro_rules! __node_traits {
    ($node:ident, $parent:ty) => {
        impl ::core::ops::Deref for $node {
            type Target = $parent;
            #[inline(always)]
            fn deref(&self) -> &$parent {
                $crate::Node::parent(self)
            }
        }

        impl ::core::ops::DerefMut for $node {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $parent {
                $crate::Node::parent_mut(self)
            }
        }

        impl ::core::fmt::Debug for $node {
            #[inline]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::fmt::Debug::fmt(&$crate::Ref::new(::core::clone::Clone::clone(self)), f)
            }
        }

        impl $crate::Extends<$node> for $node {
            const PROOF: $crate::__private::Subtype<Self, Self> = $crate::__private::Subtype::SAME;
            #[inline(always)]
            fn as_ancestor(&self) -> &Self {
                self
            }
            #[inline(always)]
            fn as_ancestor_mut(&mut self) -> &mut Self {
                self
            }
        }

        #[diagnostic::do_not_recommend]
        impl<__A> $crate::Extends<__A> for $node
        where
            $parent: $crate::Extends<__A>,
        {
            const PROOF: $crate::__private::Subtype<Self, __A> =
                $crate::__private::Subtype::through_parent(
                    <$parent as $crate::Extends<__A>>::PROOF,
                );
            #[inline(always)]
            fn as_ancestor(&self) -> &__A {
                $crate::Extends::as_ancestor($crate::Node::parent(self))
            }
            #[inline(always)]
            fn as_ancestor_mut(&mut self) -> &mut __A {
                $crate::Extends::as_ancestor_mut($crate::Node::parent_mut(self))
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __view_traits {
    ($view:ident, $inner:ty, $admits:expr) => {
        impl $crate::Field for $view {
            $crate::__field_contents!($inner);
            $crate::__handle_field_items!();

            fn field_type() -> $crate::FieldType {
                let inner: $crate::FieldType = <$inner as $crate::Field>::field_type();
                $crate::FieldType::View(::core::stringify!($view), ::std::boxed::Box::new(inner))
            }

            #[inline]
            fn underlying_type() -> $crate::FieldType {
                <$inner as $crate::Field>::underlying_type()
            }

            #[inline(always)]
            fn view(&self) -> $crate::ValueRef<'_> {
                $crate::Field::view(&self.0)
            }

            #[inline(always)]
            fn rewrite_field(
                place: $crate::__private::Place<'_, Self>,
                engine: &mut $crate::__private::RewriteEngine<'_>,
            ) -> $crate::__private::Rewritten<Self> {
                engine.handle_field(place)
            }
        }

        impl $crate::Handle for $view {
            type Repr = $inner;
            #[inline(always)]
            fn admits(repr: &$inner) -> bool {
                let admits: fn(&$inner) -> bool = $admits;
                admits(repr)
            }
            #[inline(always)]
            fn from_repr(repr: $inner) -> Self {
                Self(repr)
            }
            #[inline(always)]
            fn into_repr(self) -> $inner {
                self.0
            }
            #[inline(always)]
            fn repr(&self) -> &$inner {
                &self.0
            }
            #[inline(always)]
            fn repr_mut(&mut self) -> &mut $inner {
                &mut self.0
            }
        }

        #[diagnostic::do_not_recommend]
        impl<__C> $crate::__private::Parent<__C> for $view {
            type Node = $crate::Object;
            const OPEN: bool = false;
        }

        impl ::core::ops::Deref for $view {
            type Target = $inner;
            #[inline(always)]
            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl ::core::convert::From<$view> for $inner {
            #[inline(always)]
            fn from(view: $view) -> $inner {
                view.0
            }
        }

        impl ::core::convert::TryFrom<$inner> for $view {
            type Error = $crate::Error;
            #[inline]
            fn try_from(handle: $inner) -> $crate::Result<Self> {
                $crate::__private::fit($crate::__private::Pointer::erase(handle))
            }
        }
    };
}
