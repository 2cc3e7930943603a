//! HTTP: metrics and probes for anyone who can reach the port, and control for this machine only.

mod guard;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
pub use guard::CONTROL_HEADER;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use crate::error::{Context, Error, ErrorKind, Result};
use crate::job::{Control, Phase, Shutdown, Status};

#[derive(Serialize, Deserialize)]
pub struct CheckpointTaken {
    pub id: u64,
    pub state_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct CancelRequest {
    pub reset: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StopRequest {
    pub drain: bool,
    pub savepoint: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SavepointRequest {
    pub path: String,
}

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .or_invalid(format_args!("cannot listen on {address}; choose another address with `http.listen`"))
}

/// Serves until the job has ended and the last answers are out.
pub async fn serve(listener: TcpListener, control: Arc<Control>) {
    let api = Router::new()
        .route("/status", get(async |State(control): State<Arc<Control>>| Json(control.status())))
        .route("/checkpoint", post(checkpoint))
        .route("/savepoint", post(savepoint))
        .route("/stop", post(stop))
        .route("/cancel", post(cancel))
        .layer(middleware::from_fn(guard::local_only));
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .nest("/api", api)
        .with_state(Arc::clone(&control));
    let server = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
    if let Err(error) = server.with_graceful_shutdown(async move { drop(control.ended().await) }).await {
        tracing::warn!("the HTTP server has stopped: {error}");
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.kind() {
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::State => StatusCode::CONFLICT,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Data | ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, format!("{self}\n")).into_response()
    }
}

async fn metrics(State(control): State<Arc<Control>>) -> Result<Response> {
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], control.metrics.render()?).into_response())
}

/// A standby is ready, so that a rolling deployment can go on to stop the owner.
async fn ready(State(control): State<Arc<Control>>) -> Result<String> {
    let Status { phase, trouble, .. } = control.status();
    match (phase, trouble) {
        (Phase::Running | Phase::Standby, None) => Ok(format!("{phase}\n")),
        (_, None) => Err(Error::unavailable(phase)),
        (_, Some(trouble)) => Err(Error::unavailable(trouble).within(phase)),
    }
}

async fn checkpoint(State(control): State<Arc<Control>>) -> Result<Json<CheckpointTaken>> {
    let taken = control.checkpoint().await?;
    Ok(Json(CheckpointTaken { id: taken.id, state_bytes: taken.content.keyed_state.bytes() }))
}

async fn savepoint(State(control): State<Arc<Control>>, Json(request): Json<SavepointRequest>) -> Result<Json<String>> {
    control.savepoint(&request.path).await.map(Json)
}

async fn stop(State(control): State<Arc<Control>>, Json(request): Json<StopRequest>) -> Result<Json<Option<String>>> {
    control.stop(request.drain, request.savepoint.as_deref()).await.map(Json)
}

async fn cancel(State(control): State<Arc<Control>>, Json(request): Json<CancelRequest>) -> Result<Json<()>> {
    control.request_shutdown(Shutdown::Cancel { reset: request.reset });
    control.ended().await.map(Json)
}
