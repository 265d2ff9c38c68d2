//! The `Node` implementation: one call into `ir_core` per field and algorithm.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::expand_orders::orders;
use super::expand_reflection::meta_of;
use super::model::{Node, base_field, local};

pub(super) fn impls(node: &Node) -> TokenStream {
    let (core, private, ident, parent, base) =
        (&node.core, node.private(), &node.item.ident, node.parent_type(), base_field());
    let (open, interned) = (node.is_open(), node.keys.has("interned"));
    let has_children = node.reflected().any(|field| !field.is_ignored());
    let children = node.reflected().filter(|field| !field.is_ignored());
    let child_types = children.map(|field| &field.syntax.ty);
    let all_types = node.reflected().map(|field| &field.syntax.ty);
    let (equality, fixed_equality) = equality(node);
    let inheritance = open.then(|| {
        let own = node.reflected().map(|field| {
            let (name, meta) = (field.ident.unraw().to_string(), meta_of(node, &field.ident));
            let has_default = field.default_value().is_some();
            quote!((#name, #meta, #has_default))
        });
        let rest = quote!(::core::option::Option::Some(&<#parent as #core::Node>::INHERITANCE));
        quote!(const INHERITANCE: #private::Inheritance = #private::Inheritance(&[#(#own),*], #rest);)
    });
    let (stands_for, location) = (super::evaluation::stands_for(node), location_setter(node));
    let (fields, orders, functions, roles) =
        (field_functions(node), orders(node), functions(node), roles(node));
    quote! {
        #[automatically_derived]
        impl #core::Node for #ident {
            type Parent = #parent;
            type StandsFor = #stands_for;
            const OPEN: bool = #open;
            const INTERNED: bool = #interned;
            const HAS_CHILDREN: bool = #has_children | <#parent as #core::Node>::HAS_CHILDREN;
            const HOLDS_NODES: bool = <#parent as #core::Node>::HOLDS_NODES #(| <#child_types as #core::Field>::HOLDS_NODES)*;
            const MIRRORED: bool = <#parent as #core::Node>::MIRRORED #(| <#all_types as #core::Field>::MIRRORED)*;
            #equality
            #inheritance

            #[inline(always)]
            fn class() -> &'static #private::Class<Self> { &__CLASS }
            #[inline(always)]
            fn parent(&self) -> &#parent { &self.#base }
            #[inline(always)]
            fn parent_mut(&mut self) -> &mut #parent { &mut self.#base }

            #location
            #fields
            #orders
            #functions
        }
        #fixed_equality
        #roles
        #private::node_traits!(#ident, #parent);
    }
}

fn location_setter(node: &Node) -> Option<TokenStream> {
    let field = node.reflected().find(|field| field.keys.has("location"))?;
    let (core, name, ty, new) = (&node.core, &field.ident, &field.syntax.ty, local("new"));
    Some(quote! {
        #[inline]
        fn set_location(&mut self, #new: #core::Value) {
            if let ::core::result::Result::Ok(#new) = <#ty as #core::Field>::from_value(#new) { self.#name = #new }
        }
    })
}

/// The constants for the equality kind, and the check that the parent allows it.
fn equality(node: &Node) -> (TokenStream, Option<TokenStream>) {
    let (core, parent) = (&node.core, node.parent_type());
    let parent = quote!(<#parent as #core::Node>);
    let Some(word) = &node.equality else {
        let inherited = quote! {
            const EQUALITY: #core::EqualityKind = #parent::EQUALITY;
            const FIXES_EQUALITY: bool = #parent::FIXES_EQUALITY;
        };
        return (inherited, None);
    };
    let capitalize = |part: &str| part[..1].to_uppercase() + &part[1..];
    let kind = format_ident!("{}", word.to_string().split('_').map(capitalize).collect::<String>());
    let kind = quote!(#core::EqualityKind::#kind);
    let allowed = quote!(!#parent::FIXES_EQUALITY || ::core::matches!(#parent::EQUALITY, #kind));
    let check = quote_spanned!(word.span()=> const _: () = ::core::assert!(#allowed, "the parent fixes another equality kind for its subtypes"););
    (
        quote!(const EQUALITY: #core::EqualityKind = #kind; const FIXES_EQUALITY: bool = true;),
        Some(check),
    )
}

fn roles(node: &Node) -> TokenStream {
    let (private, ident) = (node.private(), &node.item.ident);
    let parent = quote!(#[diagnostic::do_not_recommend] impl<__C> #private::Parent<__C> for #ident { type Node = Self; });
    let parent_is_open = node.parent.as_ref().map(|parent| {
        let message = "a parent is a node type that is declared with `open` or `base`";
        quote_spanned!(parent.span()=> const _: () = ::core::assert!(<#parent as #private::Parent<()>>::OPEN, #message);)
    });
    let concrete = (!node.keys.has("base"))
        .then(|| quote!(#[diagnostic::do_not_recommend] impl #private::Concrete for #ident { type Node = Self; }));
    let all_default =
        !node.takes_base && node.fields.iter().all(|field| field.default_value().is_some());
    let defaults = match node.is_open() {
        true => all_default.then(|| super::expand_item::literal(node)),
        // Only so that a subtype of a final type gets the one error above.
        false => Some(quote!(::core::unreachable!())),
    };
    let defaults = defaults.map(|body| {
        quote!(#[diagnostic::do_not_recommend] impl #private::Defaults for #ident { #[inline] fn defaults() -> Self { #body } })
    });
    quote!(#parent #parent_is_open #concrete #defaults)
}

fn field_functions(node: &Node) -> TokenStream {
    let (core, private, base) = (&node.core, node.private(), base_field());
    let [arguments, other, sink] = ["arguments", "other", "sink"].map(local);
    // With a field's span, `self` would not resolve if the field's name came through a macro.
    let this = quote!(self);
    let built = node.fields.iter().map(|field| {
        let (name, ty) = (&field.ident, &field.syntax.ty);
        let skipped = node.default_of(field).filter(|_| field.keys.has("skip")).map(|default| {
            let old = local("old");
            quote!(#arguments.original::<Self>().map_or_else(|| #default, |#old| ::core::clone::Clone::clone(&#old.#name)))
        });
        let value = skipped.unwrap_or_else(|| quote!(#arguments.take::<#ty>()?));
        quote!(#name: #value)
    });
    let offer = |name: &Ident| {
        let (meta, ty) = (meta_of(node, name), type_of(node, name));
        let (left, right) = (
            quote_spanned!(name.span()=> &(*#this).#name),
            quote_spanned!(name.span()=> &(*#other).#name),
        );
        quote!(#sink.field::<#ty>(#meta, #left, #right)?;)
    };
    let signature = quote! {
        <'a, __S: #private::FieldSink<'a>>(&'a self, #other: &'a Self, #sink: &mut __S) -> ::core::result::Result<(), __S::Stop>
    };
    let bounds = field_bounds(node);
    let declared: Vec<_> = node.reflected().map(|field| &field.ident).collect();
    let by_scope: Vec<_> = node.definitions_first().into_iter().map(|field| &field.ident).collect();
    let offer_all = |names: &[&Ident]| TokenStream::from_iter(names.iter().copied().map(offer));
    let mut each = offer_all(&declared);
    if by_scope != declared {
        let reordered = offer_all(&by_scope);
        each = quote!(if __S::DEFINITIONS_FIRST { #reordered } else { #each });
    }
    let compared = node.order("compare").map(|order| {
        let each = order.iter().map(|child| offer(&child.field));
        quote!(#[inline(always)] fn each_compared #signature { #bounds #(#each)* ::core::result::Result::Ok(()) })
    });
    let reset = (node.is_open() || node.keys.has("interned")).then(|| {
        let skipped = node.fields.iter().filter(|field| field.keys.has("skip"));
        let resets = skipped.map(|field| {
            let (name, default) = (&field.ident, node.default_of(field));
            quote!(self.#name = #default;)
        });
        quote!(#[inline] fn reset_skipped(&mut self) { #core::Node::reset_skipped(&mut self.#base); #(#resets)* })
    });
    quote! {
        #reset
        #[inline]
        fn build(#arguments: &mut #private::Arguments<'_>) -> ::core::result::Result<Self, #private::Rejected> {
            #bounds
            ::core::result::Result::Ok(Self { #base: #core::Node::build(#arguments)?, #(#built,)* })
        }
        #[inline(always)]
        fn each_field #signature {
            #bounds
            #core::Node::each_field(&self.#base, &#other.#base, #sink)?;
            #each
            ::core::result::Result::Ok(())
        }
        #compared
    }
}

/// Starts each body that uses the fields. The compiler reports only a body's first unmet bound at a
/// place, and merges the reports that are alike, so a type that is no `Field` gets one error.
pub(super) fn field_bounds(node: &Node) -> TokenStream {
    let core = &node.core;
    let types = node.reflected().map(|field| &field.syntax.ty);
    quote!(#(let _ = <#types as #core::Field>::field_type;)*)
}

/// Spelling the type out puts an unmet bound's error on the field, where the compiler merges them.
pub(super) fn type_of(node: &Node, name: &Ident) -> TokenStream {
    node.field(name).map(|field| &field.syntax.ty).map_or_else(|| quote!(_), |ty| quote!(#ty))
}

fn functions(node: &Node) -> TokenStream {
    let (core, private, base) = (&node.core, node.private(), base_field());
    let [function, value] = ["function", "value"].map(local);
    let own_check = node.function("check").map(
        |check| quote!(let #function: fn(&Self) -> #core::Result<()> = #check; #function(self)?;),
    );
    let given = node.functions.iter().map(|(option, given)| {
        let constant = |ty: TokenStream| {
            let (name, given) = (format_ident!("{}", option.to_string().to_uppercase()), quote_spanned!(given.span()=> #given));
            quote!(const #name: ::core::option::Option<#private::#ty<Self>> = { let #function: #private::#ty<Self> = #given; ::core::option::Option::Some(#function) };)
        };
        match &*option.to_string() {
            "infer" => constant(quote!(Inference)),
            "visit_with" => constant(quote!(VisitOverride)),
            "rewrite_with" => constant(quote!(RewriteOverride)),
            "equal_with" => constant(quote!(EqualOverride)),
            "hash_with" => constant(quote!(HashOverride)),
            "needs_rewrite" | "affects_later" => {
                quote!(#[inline(always)] fn #option(&self) -> bool { let #function: fn(&Self) -> bool = #given; #function(self) })
            }
            "coerce" => quote! {
                fn coerce(#value: &#core::Value) -> ::core::option::Option<#core::Ref<Self>> {
                    let #function: fn(&#core::Value) -> ::core::option::Option<#core::Ref<Self>> = #given;
                    #function(#value)
                }
            },
            _ => TokenStream::new(),
        }
    });
    quote! {
        #[inline]
        fn check(&self) -> #core::Result<()> {
            #core::Node::check(&self.#base)?;
            #own_check
            ::core::result::Result::Ok(())
        }
        #(#given)*
    }
}
