//! Keeps the control API to programs on this machine. A web page that the user has open is not one.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// A page from elsewhere cannot send a header of its own without asking first, and we never agree.
pub const CONTROL_HEADER: &str = "x-semel-control";

pub async fn local_only(ConnectInfo(peer): ConnectInfo<SocketAddr>, request: Request, next: Next) -> Response {
    let is_loopback = |address: IpAddr| address.to_canonical().is_loopback();
    let host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    // A page's own name can be made to resolve to this machine, but it still arrives in this header.
    let named_locally = host.is_some_and(|host| {
        host.host() == "localhost" || host.host().trim_matches(['[', ']']).parse().is_ok_and(is_loopback)
    });
    if !is_loopback(peer.ip()) || !named_locally {
        return (StatusCode::FORBIDDEN, "the control API answers only on this machine, at 127.0.0.1 or localhost\n")
            .into_response();
    }
    if request.method() != Method::GET && !request.headers().contains_key(CONTROL_HEADER) {
        return (StatusCode::FORBIDDEN, format!("a command needs the header {CONTROL_HEADER}\n")).into_response();
    }
    next.run(request).await
}
