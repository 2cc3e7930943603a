//! A real S3 server, MinIO, behind a proxy. `scripts/setup.sh` installs it, and names it in `MINIO`.

use std::net::TcpStream;
use std::process::Command;

use tempfile::TempDir;

use super::job::Job;
use super::process::Process;
use super::proxy::Proxy;
use super::{eventually, free_port};

pub const SECRET_KEY: &str = "a-secret-for-tests";

pub struct S3 {
    pub proxy: Proxy,
    _server: Process,
    data: TempDir,
}

impl S3 {
    pub fn start() -> Self {
        let (data, port, proxy) =
            (tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), free_port(), Proxy::new());
        std::fs::create_dir_all(data.path().join("drive/bucket")).unwrap();
        let mut command = Command::new(std::env::var("MINIO").expect("MINIO names the server's program"));
        command.args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}")]).arg(data.path().join("drive"));
        command.envs([
            ("MINIO_ROOT_USER", "tests"),
            ("MINIO_ROOT_PASSWORD", SECRET_KEY),
            ("MINIO_BROWSER", "off"),
            ("MINIO_UPDATE", "off"),
        ]);
        let server = Process::spawn(command.env("HOME", data.path()), &data.path().join("output"));
        eventually("MinIO is up", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        proxy.forward_to(port);
        Self { proxy, _server: server, data }
    }

    /// Makes the job keep its checkpoints here.
    pub fn serve(&self, mut job: Job) -> Job {
        let endpoint = format!("http://127.0.0.1:{}", self.proxy.port);
        let variables = [
            ("AWS_ENDPOINT", &*endpoint),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", "tests"),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ];
        job.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        job.with_setting("checkpoint.dir=s3://bucket/checkpoints")
    }

    pub fn objects(&self, job: &Job) -> usize {
        std::fs::read_dir(self.data.path().join("drive/bucket/checkpoints").join(&job.name).join("shard-0"))
            .unwrap()
            .count()
    }
}
