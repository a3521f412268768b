//! The promised Rust API, as released. Nothing here runs: the test is that it compiles.
//!
//! An error here means that a program which embeds Keelson would stop compiling too. That includes a new field or
//! variant in a type that is not `#[non_exhaustive]`.
#![allow(clippy::type_complexity, reason = "the signatures are spelled out on purpose")]

/// Pins a struct's fields and their types. Without a final `..`, it also pins that there are no others.
macro_rules! fields {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        const _: fn($($type),*) -> $name = |$($field),*| $name { $($field),* };
    };
    ($name:ident { $($field:ident: $type:ty,)* .. }) => {
        $(const _: fn(&mut $name) -> &mut $type = |value| &mut value.$field;)*
    };
}

/// Pins an enum's variants, and that there are no others.
macro_rules! variants {
    ($name:ident { $($variant:ident $(($type:ty))?),* $(,)? }) => {
        const _: fn($name) = |value| match value {
            $($name::$variant { .. } => {})*
        };
        $(const _: variants!(@constructor $name $($type)?) = $name::$variant;)*
    };
    (@constructor $name:ident) => { $name };
    (@constructor $name:ident $type:ty) => { fn($type) -> $name };
}

/// Pins traits that a type implements. Every promised type is also `Send` and `Sync`.
macro_rules! implements {
    ($type:ty $(: $($bound:path),+)?) => {
        const _: () = {
            const fn check<T: Send + Sync $($(+ $bound)+)?>() {}
            check::<$type>();
        };
    };
}

mod api_apps;
mod api_cluster;
mod api_config;
mod api_keys;
mod api_meta;
mod api_operator;
mod api_policy;
mod api_rollout;
mod api_work;
mod controllers;
mod interpret;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

const _: fn() -> Vec<CustomResourceDefinition> = keelson_api::crds;
