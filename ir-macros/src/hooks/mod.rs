//! `#[ir_visitor]` and `#[ir_mutator]`.

mod expand;
mod parse;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Attribute, Error, Expr, Ident, ItemImpl, Path, Type};

use crate::options::Errors;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Visitor,
    Mutator,
}

struct Hooks {
    kind: Kind,
    /// Without the `#[ir(..)]` attributes.
    item: ItemImpl,
    core: Path,
    is_layer: bool,
    affects_later: bool,
    extends: Option<Type>,
    native: Vec<Type>,
    hooks: Vec<Hook>,
}

struct Hook {
    name: Ident,
    /// For a visitor the handle type, for a mutator the node type.
    subject: Type,
    /// Its `#[cfg]` attributes, which the compiler has not applied yet.
    conditions: Vec<Attribute>,
    is_entry: bool,
    is_passive: bool,
    /// Chooses the node types of a layer's hook that is not for one type.
    when: Option<Expr>,
    context_span: Span,
    output_span: Span,
}

pub(crate) fn hooks(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(parsed) = syn::parse2::<ItemImpl>(item.clone()) else {
        let error: TokenStream =
            Error::new(Span::call_site(), "this attribute goes on an `impl` block of hooks")
                .into_compile_error();
        return quote!(#error #item);
    };
    let mut errors: Errors = Errors::default();
    let hooks: Hooks = parse::hooks(kind, options, parsed, &mut errors);
    let error: Option<TokenStream> = errors.finish().err().map(Error::into_compile_error);
    let (item, implementation) = (&hooks.item, expand::impls(&hooks));
    let unused = error.as_ref().map(|_| quote!(#[allow(dead_code)]));
    quote!(#error #unused #item #implementation)
}
