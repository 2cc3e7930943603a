//! The commands that speak to a running job.

use std::error::Error as _;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use reqwest::{StatusCode, header};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::say;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::server::{CONTROL_HEADER, CancelRequest, CheckpointTaken, SavepointRequest, StopRequest};

#[derive(Args)]
pub struct Remote {
    /// The job's `http.listen` address
    #[arg(long, default_value = "http://127.0.0.1:9464")]
    url: String,
}

impl Remote {
    pub async fn checkpoint(&self) -> Result<()> {
        let CheckpointTaken { id, state_bytes } = self.post("checkpoint", &()).await?;
        say(format_args!("Checkpoint {id} is committed, with {} of state.", ByteSize(state_bytes)));
        Ok(())
    }

    pub async fn savepoint(&self, path: String) -> Result<()> {
        say(format_args!(
            "The savepoint is in {}",
            self.post::<String>("savepoint", &SavepointRequest { path }).await?
        ));
        Ok(())
    }

    pub async fn stop(&self, drain: bool, savepoint: Option<String>) -> Result<()> {
        if let Some(address) = self.post::<Option<String>>("stop", &StopRequest { drain, savepoint }).await? {
            say(format_args!("The savepoint is in {address}"));
        }
        say("The job has stopped, and all its output is committed.");
        Ok(())
    }

    pub async fn cancel(&self, reset: bool) -> Result<()> {
        self.post::<()>("cancel", &CancelRequest { reset }).await?;
        say(if reset {
            "The job has ended, and its checkpoints are deleted."
        } else {
            "The job has ended. Its checkpoints are kept."
        });
        Ok(())
    }

    async fn post<T: DeserializeOwned>(&self, command: &str, body: &impl Serialize) -> Result<T> {
        let base = if self.url.contains("://") { self.url.clone() } else { format!("http://{}", self.url) };
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).connect_timeout(Duration::from_secs(5)).build();
        let request = client
            .or_unavailable("making an HTTP client")?
            .post(format!("{}/api/{command}", base.trim_end_matches('/')));
        let request = request.header(CONTROL_HEADER, "1").header(header::CONTENT_TYPE, "application/json");
        let no_answer = |error: reqwest::Error| {
            let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
            Error::unavailable(format_args!(
                "no job answers at {base}: {}",
                cause.map_or_else(|| error.to_string(), ToString::to_string)
            ))
        };
        let response =
            request.body(serde_json::to_vec(body).map_err(Error::internal)?).send().await.map_err(no_answer)?;
        let (status, text) = (response.status(), response.text().await.map_err(no_answer)?);
        let kind = match status {
            StatusCode::OK => return serde_json::from_str(&text).or_invalid(format_args!("{base} is not a Semel job")),
            StatusCode::NOT_FOUND => return Err(Error::invalid(format_args!("{base} is not a Semel job"))),
            StatusCode::CONFLICT => ErrorKind::State,
            StatusCode::SERVICE_UNAVAILABLE => ErrorKind::Unavailable,
            _ if status.is_client_error() => ErrorKind::Invalid,
            _ => ErrorKind::Internal,
        };
        Err(Error::new(kind, text.trim_end()))
    }
}
