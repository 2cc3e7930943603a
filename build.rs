//! Lets binaries find a prebuilt RocksDB at run time, when `ROCKSDB_LIB_DIR` names one.

fn main() {
    println!("cargo::rerun-if-env-changed=ROCKSDB_LIB_DIR");
    if let Ok(folder) = std::env::var("ROCKSDB_LIB_DIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
        // The library brings its own, newer C++ runtime, which the linker does not look at.
        println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
    }
}
