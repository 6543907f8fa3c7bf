//! Links the plug-in so that it is safe inside another program.

mod sdk_rpath;

fn main() {
    sdk_rpath::main();
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // A call that is stuck in a disk, a name lookup or an SDK outlasts close's deadline.
        // Its thread must still find the code when it returns.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // A dependency's own C symbols could clash with the host's.
        println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
    }
}
