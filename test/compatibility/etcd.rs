//! Writes straight into a sandbox's etcd, which is the only way to give an object a chosen UID and resourceVersion.
//!
//! It speaks the one gRPC call that it needs, because not every installation of the servers includes `etcdctl`.

use axum::body::{Body, to_bytes};
use http::{Request, header};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use keelson_sandbox::Sandbox;
use tokio::net::UnixStream;

use crate::harness::block_on;

/// A gRPC message starts with a byte that says whether it is compressed, and four bytes of length.
const GRPC_PREFIX_LENGTH: usize = 5;
/// The numbers of the protobuf fields, from etcd's `rpc.proto`.
const PUT_KEY: u8 = 1;
const PUT_VALUE: u8 = 2;
const HEADER_REVISION: u64 = 3;

pub(crate) struct Etcd(SendRequest<Body>);

impl Etcd {
    pub(crate) fn connect(sandbox: &Sandbox) -> Self {
        block_on(async {
            let socket = UnixStream::connect(sandbox.folder().join("etcd/localhost:0")).await.unwrap();
            let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await.unwrap();
            tokio::spawn(connection);
            Self(sender)
        })
    }

    /// Returns the revision of the write, which an API server reports as the object's resourceVersion.
    pub(crate) fn put(&mut self, key: &str, value: &str) -> u64 {
        let message = [string_field(PUT_KEY, key), string_field(PUT_VALUE, value)].concat();
        let length = u32::try_from(message.len()).unwrap().to_be_bytes();
        let body = [&[0][..], &length, &message].concat();
        let request = Request::post("http://localhost/etcdserverpb.KV/Put")
            .header(header::CONTENT_TYPE, "application/grpc")
            .header(header::TE, "trailers")
            .body(Body::from(body))
            .unwrap();
        block_on(async {
            self.0.ready().await.unwrap();
            let (head, body) = self.0.send_request(request).await.unwrap().into_parts();
            let body = to_bytes(Body::new(body), usize::MAX).await.unwrap();
            assert!(body.len() > GRPC_PREFIX_LENGTH, "etcd refused to store {key}: {head:?}");
            revision_of(&body[GRPC_PREFIX_LENGTH..])
        })
    }

    /// Rewrites a key that no API server reads, at least once, until etcd has reached `revision`.
    pub(crate) fn advance_to(&mut self, revision: u64) {
        while self.put("/padding", "") < revision {}
    }
}

fn string_field(number: u8, text: &str) -> Vec<u8> {
    const LENGTH_DELIMITED: u8 = 2;
    let mut field = vec![(number << 3) | LENGTH_DELIMITED];
    let mut length = text.len();
    while length >= 0x80 {
        field.push(length as u8 | 0x80);
        length >>= 7;
    }
    field.push(length as u8);
    field.extend(text.bytes());
    field
}

/// A `PutResponse` starts with its header, all of whose fields are varints.
fn revision_of(mut response: &[u8]) -> u64 {
    let _header_tag = read_varint(&mut response);
    let _header_length = read_varint(&mut response);
    loop {
        let number = read_varint(&mut response) >> 3;
        let value = read_varint(&mut response);
        if number == HEADER_REVISION {
            return value;
        }
    }
}

fn read_varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).expect("etcd's response is cut short") + 1;
    let (varint, rest) = bytes.split_at(length);
    *bytes = rest;
    varint.iter().rev().fold(0, |value, byte| (value << 7) | u64::from(byte & 0x7f))
}
