//! Binds the library's calls to itself when it is linked, and not each time a test starts.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg=-Wl,-Bsymbolic");
    }
    // The command reads this among cargo's messages, and links an answer in the same way.
    if let Ok(linker) = std::env::var("RUSTC_LINKER") {
        println!("cargo::rustc-env=VRAMLINGS_LINKER={linker}");
    }
}
