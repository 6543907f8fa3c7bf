//! The build script of each crate that links a program or a library, as cargo passes no linker
//! argument up from a dependency. They reach it by symbolic links, which `cargo package` follows.

/// Lets what is linked find Yuanrong's SDK with no `LD_LIBRARY_PATH`.
pub fn main() {
    println!("cargo::rerun-if-env-changed=YUANRONG_SDK_LIB_DIR");
    if cfg!(feature = "yuanrong")
        && let Ok(dir) = std::env::var("YUANRONG_SDK_LIB_DIR")
    {
        // Unlike the newer DT_RUNPATH, DT_RPATH also serves the SDK's own dependencies.
        println!("cargo::rustc-link-arg=-Wl,--disable-new-dtags,-rpath,{dir}");
    }
}
