//! The `semel` command.

use std::process::ExitCode;

/// It also serves librdkafka, which allocates each message on one thread and frees it on another.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    semel::cli::main()
}
