//! A flat folder of files on a disk or in a bucket, and the names that checkpoints give theirs.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use hdfs_native_object_store::HdfsObjectStoreBuilder;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use url::Url;

use super::Manifest;
use super::log::CheckpointRef;
use crate::error::{Context, Error, Result};

#[derive(Clone)]
pub struct Store {
    pub(super) objects: Arc<dyn ObjectStore>,
    folder: Path,
    /// For messages. It holds no credentials.
    address: String,
    on_disk: Option<PathBuf>,
}

/// Every name starts with its attempt, so no attempt can write another's file.
pub fn manifest_name(checkpoint: CheckpointRef) -> String {
    format!("{:010}-{:010}.manifest", checkpoint.attempt, checkpoint.id)
}

pub fn blob_name(attempt: u64, number: u64) -> String {
    format!("{attempt:010}-{number:010}.state")
}

pub fn attempt_of(name: &str) -> Option<u64> {
    name.split_once('-')?.0.parse().ok()
}

pub fn parse_manifest_name(name: &str) -> Option<CheckpointRef> {
    let (attempt, id) = name.strip_suffix(".manifest")?.split_once('-')?;
    Some(CheckpointRef { attempt: attempt.parse().ok()?, id: id.parse().ok()? })
}

impl Store {
    /// Opens a folder or a bucket's address. Credentials come from the provider's usual variables.
    pub fn open(address: &str) -> Result<Self> {
        let url = match Url::parse(address) {
            Ok(url) if address.contains("://") || url.scheme() == "file" => url,
            _ => return Self::on_disk(address.as_ref(), true),
        };
        if url.password().is_some() || url.query().is_some() {
            return Err(Error::invalid(
                "a store's address must not hold credentials or a query: set the provider's variables",
            ));
        }
        // An outage is ridden out above, where `/readyz` can tell of it.
        let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() };
        let objects: Arc<dyn ObjectStore> = match url.scheme() {
            "file" => {
                let path =
                    url.to_file_path().map_err(|()| Error::invalid(format_args!("{address} is not a local path")))?;
                return Self::on_disk(&path, true);
            }
            "s3" | "s3a" => {
                Arc::new(AmazonS3Builder::from_env().with_url(address).with_retry(retry).build().or_invalid(address)?)
            }
            "gs" => Arc::new(
                GoogleCloudStorageBuilder::from_env()
                    .with_url(address)
                    .with_retry(retry)
                    .build()
                    .or_invalid(address)?,
            ),
            "az" | "abfs" | "abfss" => Arc::new(
                MicrosoftAzureBuilder::from_env().with_url(address).with_retry(retry).build().or_invalid(address)?,
            ),
            "hdfs" | "viewfs" => {
                let cluster = &url[..url::Position::BeforePath];
                Arc::new(HdfsObjectStoreBuilder::new().with_url(cluster).build().or_invalid(address)?)
            }
            other => {
                return Err(Error::invalid(format_args!(
                    "`{other}://` is not a kind of store: use a folder, s3://, gs://, az:// or hdfs://"
                )));
            }
        };
        let folder = Path::from_url_path(url.path()).or_invalid(address)?;
        Ok(Self { objects, folder, address: address.trim_end_matches('/').into(), on_disk: None })
    }

    /// Scratch files need not be `durable`.
    pub fn on_disk(folder: &std::path::Path, durable: bool) -> Result<Self> {
        let absolute = std::path::absolute(folder).or_invalid(folder.display())?;
        // The library takes no `..`, and only the part of a path that exists can be resolved.
        let resolve =
            |known: &std::path::Path| Some(known.canonicalize().ok()?.join(absolute.strip_prefix(known).ok()?));
        let resolved: PathBuf = absolute.ancestors().find_map(resolve).unwrap_or_default().components().collect();
        Ok(Self {
            objects: Arc::new(LocalFileSystem::new().with_fsync(durable)),
            folder: Path::from_absolute_path(&resolved).or_invalid(folder.display())?,
            address: resolved.display().to_string(),
            on_disk: Some(resolved),
        })
    }

    /// For a store that has no address, such as one in memory.
    pub fn wrapping(objects: Arc<dyn ObjectStore>) -> Self {
        Self { objects, folder: Path::default(), address: "memory".into(), on_disk: None }
    }

    pub fn child(&self, name: &str) -> Self {
        Self {
            objects: Arc::clone(&self.objects),
            folder: self.path(name),
            address: format!("{self}/{name}"),
            on_disk: self.on_disk.as_ref().map(|folder| folder.join(name)),
        }
    }

    pub(super) fn path(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }

    /// A missing file is lost state. Anything else may pass.
    pub(super) fn failure(&self, name: &str, error: object_store::Error) -> Error {
        match error {
            object_store::Error::NotFound { .. } => Error::state(format_args!("the file {self}/{name} is missing")),
            other => self.unavailable(other),
        }
    }

    pub(super) fn unavailable(&self, error: impl fmt::Display) -> Error {
        Error::unavailable(error).within(format_args!("the store {self} failed"))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        match self.objects.get(&self.path(name)).await {
            Ok(file) => file.bytes().await.map(Some).map_err(|error| self.unavailable(error)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.unavailable(error)),
        }
    }

    pub async fn put(&self, name: &str, content: impl Into<Bytes>) -> Result<()> {
        self.objects
            .put(&self.path(name), content.into().into())
            .await
            .map(drop)
            .map_err(|error| self.unavailable(error))
    }

    /// `false` if the file exists, in which case it is left as it is.
    pub async fn create(&self, name: &str, content: Vec<u8>) -> Result<bool> {
        match self.objects.put_opts(&self.path(name), content.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(self.unavailable(error)),
        }
    }

    pub async fn manifest(&self, name: &str) -> Result<Manifest> {
        let missing = || Error::state(format_args!("the file {self}/{name} is missing"));
        Manifest::decode(&self.get(name).await?.ok_or_else(missing)?)
            .map_err(|error| error.within(format_args!("{self}/{name}")))
    }

    /// The names of the files directly in the folder, in order.
    pub async fn list(&self) -> Result<Vec<String>> {
        let mut names: Vec<String> = match &self.on_disk {
            // The library's listing hides what an interrupted write left, which must be swept too.
            Some(folder) => list_folder(folder).await.map_err(|error| self.unavailable(error))?,
            None => {
                let listing = self
                    .objects
                    .list_with_delimiter(Some(&self.folder))
                    .await
                    .map_err(|error| self.unavailable(error))?;
                listing.objects.iter().filter_map(|file| file.location.filename().map(Into::into)).collect()
            }
        };
        names.sort();
        Ok(names)
    }

    /// A file that is gone already is no error.
    pub async fn delete(&self, names: &[String]) -> Result<()> {
        let Some(folder) = self.on_disk.clone() else {
            let paths: Vec<_> = names.iter().map(|name| Ok(self.path(name))).collect();
            let deleted =
                self.objects.delete_stream(futures::stream::iter(paths).boxed()).map(|outcome| match outcome {
                    Ok(_) | Err(object_store::Error::NotFound { .. }) => Ok(()),
                    Err(error) => Err(self.unavailable(error)),
                });
            return deleted.try_collect().await;
        };
        let names = names.to_vec();
        let remove = move |name: &String| match std::fs::remove_file(folder.join(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        };
        tokio::task::spawn_blocking(move || names.iter().try_for_each(remove))
            .await?
            .map_err(|error| self.unavailable(error))
    }
}

async fn list_folder(folder: &std::path::Path) -> std::io::Result<Vec<String>> {
    let mut entries = match tokio::fs::read_dir(folder).await {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    while let Some(entry) = entries.next_entry().await? {
        if !entry.file_type().await.is_ok_and(|kind| kind.is_dir()) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}
