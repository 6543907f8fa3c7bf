//! Compiles the bridge to Yuanrong's SDK, if that feature is on.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "yuanrong")]
    if let Err(fault) = yuanrong() {
        println!("cargo::error={fault}");
    }
}

#[cfg(feature = "yuanrong")]
fn yuanrong() -> Result<(), String> {
    let variable = |name: &str| {
        println!("cargo::rerun-if-env-changed={name}");
        std::env::var(name).ok().filter(|value| !value.is_empty())
    };
    let directory = |name: &str, file: &str| {
        let dir = variable(name).map(std::path::PathBuf::from);
        dir.filter(|dir| dir.is_absolute() && dir.join(file).exists())
            .ok_or(format!("set {name} to the absolute path of the directory that has {file}"))
    };
    let library = variable("YUANRONG_SDK_LIB_NAME").unwrap_or("datasystem".into());
    let include = directory("YUANRONG_SDK_INCLUDE", "datasystem/kv_client.h")?;
    let lib_dir = directory("YUANRONG_SDK_LIB_DIR", &format!("lib{library}.so"))?;

    cxx_build::bridge("src/yuanrong/bridge.rs")
        .file("src/yuanrong/bridge.cc")
        .flag(format!("-isystem{}", include.display()))
        .std("c++17")
        .compile("ragfs-yuanrong");
    println!("cargo::rerun-if-changed=src/yuanrong");
    println!("cargo::rustc-link-search=native={}", lib_dir.display());
    println!("cargo::rustc-link-lib=dylib={library}");
    Ok(())
}
