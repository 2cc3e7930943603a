//! An object store whose every request takes its chances.

use std::fmt;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

use super::faults::Process;
use super::{World, invariants};

pub struct FaultyStore(pub Arc<Process>);

/// A store in memory answers without waiting.
pub fn at_once<T>(request: impl Future<Output = T>) -> T {
    request.now_or_never().unwrap()
}

async fn request<T>(process: &Process, effect: impl Fn(&World) -> Result<T> + Send + 'static) -> Result<T> {
    let world = Arc::clone(&process.world);
    let no_reply = |_| Err(object_store::Error::Generic { store: "the model", source: "no answer".into() });
    process.request(move || effect(&world)).await.unwrap_or_else(no_reply)
}

#[async_trait::async_trait]
impl ObjectStore for FaultyStore {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let path = path.clone();
        request(&self.0, move |world| at_once(world.files.put_opts(&path, payload.clone(), options.clone()))).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let path = path.clone();
        request(&self.0, move |world| at_once(world.files.get_opts(&path, options.clone()))).await
    }

    async fn list_with_delimiter(&self, folder: Option<&Path>) -> Result<ListResult> {
        let folder = folder.cloned();
        request(&self.0, move |world| at_once(world.files.list_with_delimiter(folder.as_ref()))).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let process = Arc::clone(&self.0);
        let delete = move |path: Result<Path>| {
            let (process, path) = (Arc::clone(&process), path.unwrap());
            async move {
                let effect = move |world: &World| {
                    invariants::before_a_delete(world, &path);
                    at_once(world.files.delete(&path)).map(|()| path.clone())
                };
                request(&process, effect).await
            }
        };
        paths.map(delete).buffered(8).boxed()
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        unreachable!("the model's files are small")
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        unreachable!("checkpoints list one folder at a time")
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        unreachable!("checkpoints copy nothing within the store")
    }
}

impl fmt::Display for FaultyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a faulty store")
    }
}

impl fmt::Debug for FaultyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
