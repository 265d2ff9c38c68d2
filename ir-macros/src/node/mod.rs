//! `#[ir_node]`.

mod expand_item;
mod expand_node;
mod expand_orders;
mod expand_reflection;
mod model;
mod parse;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Item};

use crate::options::Errors;

pub(crate) fn ir_node(options: TokenStream, item: TokenStream) -> TokenStream {
    let item: syn::ItemStruct = match syn::parse2::<Item>(item.clone()) {
        Ok(Item::Struct(item)) => item,
        Ok(_) => {
            let message: &str =
                "#[ir_node] goes on a struct; for an enum that is a field, use #[derive(Field)]";
            let error: TokenStream =
                Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
            return quote!(#error #item);
        }
        // The compiler reports the syntax error itself.
        Err(_) => return item,
    };
    let mut errors: Errors = Errors::default();
    let mut node: model::Node = parse::node(options, item, &mut errors);
    if errors.is_empty() {
        validate::node(&node, &mut errors);
    }
    // After an error a plainer node is still declared, so that its uses raise no more errors.
    let error: Option<TokenStream> = errors.finish().err().map(Error::into_compile_error);
    if error.is_some() {
        if !node.item.generics.params.is_empty()
            || matches!(node.item.fields, syn::Fields::Unnamed(_))
        {
            let item: &syn::ItemStruct = &node.item;
            return quote!(#error #item);
        }
        node.forget_details();
    }
    let (item, reflection, implementation) =
        (expand_item::item(&node), expand_reflection::statics(&node), expand_node::impls(&node));
    quote! {
        #error
        #item
        const _: () = {
            #reflection
            #implementation
        };
    }
}
