use super::*;

#[test]
fn every_way_to_another_file_or_out_of_the_program_is_refused() {
    for source in [
        r#"include!("a.rs");"#,
        r#"core::r#include /* */ ! {"a.rs"}"#,
        r#"use std::{include as paste}; paste!("a.rs");"#,
        r#"compile_error!(include_str!("a.rs"));"#,
        r#"#![doc = include_str!("a.rs")]"#,
        r#"#[path = "a.rs"] mod a;"#,
        r#"#[cfg_attr(all(), path = "a.rs")] mod a;"#,
        r#"mod a { #![path = ".."] mod b; }"#,
        r#"macro_rules! m { ($m:ident) => { $m!("a.rs"); } } m!(include);"#,
        r#"macro_rules! m { ($a:meta) => { #[$a] mod a; } } m!(path = "a.rs");"#,
        r#"macro_rules! m { ($($t:tt)*) => { # $($t)* mod a; } } m!([path = "a.rs"]);"#,
        r#"macro_rules! m { ($($e:expr)?) => { include $($e)? !("a.rs"); } } m!();"#,
        r#"macro_rules! m { (#[cfg(test)] $i:item) => { $i } } m!(#[cfg(test)] include!("a"););"#,
        r#"#[cfg(test)] mod tests {} include!("a.rs");"#,
        r#"fn f<#[cfg(test)] T>() { include!("a.rs") }"#,
        r#"#![doc = include_str!("a.rs")] #[cfg(test)] mod tests {}"#,
        r#"const A: u8 = if true { 1 } else { 2 } + [cfg(test)][include!("a.rs")];"#,
        r#"#[cfg(not(test))] include!("a.rs");"#,
        "#!/*\ninclude!(\"a.rs\"); // */",
        "fn f() { std::process::exit(0) }",
        "use std::*; use process as p; fn f() { p::abort() }",
        "use std::{collections::HashMap, fs::{self}}; fn f() { fs::read(A); }",
        "use b::read as c; use a::fs as b; use std::{self as a}; fn f() { let _ = ..c(A); }",
        "extern crate std as s; fn f() { s::r#fs::read(A); }",
        "mod a { pub use ::std::*; } fn f() { a::fs::read(A); }",
        "use std::fs::*;",
        "use std::fs::File; type A = File;",
        "use std::os::unix; fn f() { unix::fs::symlink(A, B); }",
        "use {::std::fs as a}; fn f() { a::read(A); }",
        "use std::net::ToSocketAddrs as _; fn f() { A.to_socket_addrs(); }",
        "use std::net::TcpStream as A; fn f() { A::connect(B); }",
        "use std::env as e; const A: &str = e!(\"HOME\");",
        "fn f() { std::path::Path::new(A).read_dir(); }",
        "use std::env::*; fn f() { current_dir()?.read_dir(); }",
        "fn f(a: &std::path::Path) { <std::path::Path>::read_dir(a); }",
        "mod helpers;",
        "fn f() { dbg!({ use std as s; s::fs::read(A) }); }",
        "macro_rules! m { ($a:ident) => { use $a as s; } } m!(std); fn f() { s::fs::read(A); }",
        "macro_rules! m { ($a:ident) => { std::$a::read(A) } } fn f() { m!(fs); }",
        "macro_rules! m { ($($e:expr)?) => { std:: $($e)? fs::read(A) } }",
        "macro_rules! m { ($($e:expr)?) => { $($e; std)? ::fs::read(A) } }",
        "macro_rules! m { ($($t:tt)*) => { $($t)* ::read(A) } } use std::fs as a; m!(a);",
        "macro_rules! m { ($($t:tt)*) => { dbg!(std:: $($t)*) } } m!(fs::read(A));",
        "macro_rules! m { ($([$($t:tt)*])*) => { $($($t)*)* } } m!([include] [!(A);]);",
        "macro_rules! m { (. $($t:tt)*) => { $($t)* } } use std::fs::read; m!(.read(A));",
        "macro_rules! m { ($($t:tt)*) => { #[$($t)*] mod a { b!(); } } } m!(path = A);",
        "use std::prelude::v1::derive as test; #[test] fn t() { std::fs::read(A); }",
        "#[cfg(any(test, unix))] fn f() { std::fs::read(A); }",
        "fn f() { if false {} else { std::fs::read(A); } }",
        "fn f() { if false { include!(A); } }",
        "fn f() { if false { impl Drop for A { fn drop(&mut self) { std::fs::read(B); } } } }",
        r#"const HOME: &str = env!("HOME");"#,
        "fn f() { unsafe {} }",
    ] {
        let outcome = screen(source);
        assert!(outcome.is_err_and(|reason| reason.starts_with("is refused")), "{source}");
    }
}

#[test]
fn ordinary_code_is_not_refused() {
    for source in [
            "use std::collections::{BTreeMap, VecDeque}; fn f() { dbg!(1); println!(\"{}\", 2); }",
            "fn process(net: &Net, std: f32, env: u8, include: bool) { if include != path {} }",
            "fn f(path: ::std::string::String) { let a = b[path]; let fs = process(include as u8); }",
            "// include!(\"a.rs\")\n/// unsafe std::fs\nconst A: &'static str = \"std::process::exit\";",
            "pub(crate) fn f() {} pub(super) struct A;",
            "#[cfg(test)] mod tests { use super::*; use std::{env, fs}; } #[test] fn t() {}",
            "macro_rules! show { ($e:expr) => { dbg!($e) } } fn f(path: u8) { show!(path); }",
            "fn f() -> impl Sized + use<> { let path = 1; path }",
            "use std::{fs::{self, File, write}, path::Path, process}; use std::net::TcpStream;",
            "use std::{fs::write, process}; fn f() { process(a.write(), write!(b)); }",
            "fn process<T>(x: T) -> T { process::<T>(x) }",
            "mod process { pub fn f() {} } use process::f; enum fs { A } const A: fs = fs::A;",
            "#[test] fn t() { std::fs::read(env!(\"A\")); }",
            "mod a { #[cfg(all(unix, test))] fn f() { std::process::exit(0) } }",
            "impl A { #[cfg(test)] fn f() { unsafe {} } }",
            "fn f() { #[cfg(test)] std::fs::write(A, \"é\").unwrap(); }",
            "fn f() { if false { std::fs::write(A, b).ok(); } }",
            "use std::env; fn f() { if env::var(\"DEBUG\").is_ok() { dbg!(Path::new(A)); } }",
            "use std::path::Path; fn f(exists: bool, metadata: u8) {}",
            "macro_rules! debug { ($($t:tt)*) => { if std::env::var(A).is_ok() { eprintln!($($t)*) } } }
             fn f(env: u8) { debug!(\"{}\", process(env, std::mem::size_of::<u8>(), path)); }",
            "macro_rules! show { ($($e:expr),*) => { $(dbg!(std::env::args(), $e);)* } } show!(env);",
            "#![allow(unused)]",
            "",
        ] {
            assert_eq!(screen(source), Ok(Company::Shared), "{source}");
        }
}

#[test]
fn a_file_that_could_touch_another_is_built_alone() {
    for source in [
        "impl crate::exercises::other::Meter {}",
        "impl Drop for super::other::Meter { fn drop(&mut self) {} }",
        "static HUGE: [u8; 1 << 33] = [0; 1 << 33];",
        "macro_rules! name { ($n:ident) => { let $n = 1; } } fn f() { name!(process); }",
        "#![macro_use] macro_rules! vec { () => {} }",
        "macro_rules! m { (pub($c:tt)) => { impl $c::A {} } } m!(pub(crate));",
    ] {
        assert_eq!(screen(source), Ok(Company::Alone), "{source}");
    }
}

#[test]
fn a_refusal_names_its_line() {
    assert!(screen("\n\nfn f() { std::fs::read(A); }").unwrap_err().contains("`fs` on line 3"));
    let alias = screen("use std::fs::read;\nfn f() { read(A); }").unwrap_err();
    assert!(alias.contains("`read` on line 2 is from `fs`, which reaches"), "{alias}");
    assert!(screen("use std::env;\nfn f() { let }").unwrap_err().contains("compile: on line 2"));
    assert!(screen("\nfn f() {").unwrap_err().starts_with("does not compile: line 2"));
    let deep = "(".repeat(100_000) + &")".repeat(100_000);
    assert!(screen(&deep).unwrap_err().contains("deep"));
}

#[test]
fn no_file_overflows_the_parsers_stack() {
    for count in [MAX_OPEN_TOKENS / 2 - 10, MAX_OPEN_TOKENS - 10, 20_000] {
        for start in ["const A: u8 = ", "type A = "] {
            for part in ["&", "-", "a+", "||", "return ", "A<"] {
                let source = format!("{start}{}std::fs::File;", part.repeat(count));
                assert!(screen(&source).is_err(), "{start}{part}");
            }
        }
    }
    assert!(screen(&format!("const A: &[u8] = &[{}];", "1, ".repeat(20_000))).is_ok());
    assert!(screen(&"use a::b;".repeat(3000)).unwrap_err().contains("over 4000 names"));
}

#[test]
fn a_file_may_use_the_exercises_beside_it() {
    let siblings = |own: &str, second: &str| {
        let texts = [("a", own), ("b", second), ("c", "pub fn f() {}")];
        let text_of = |name: &str| Some(texts.iter().find(|it| it.0 == name)?.1.to_string());
        let found = siblings_among("a", &["a", "b", "c"], text_of)?;
        Ok::<String, String>(found.into_iter().map(|(name, _)| name).collect())
    };
    for (own, second, used) in [
        ("fn f() { debug_assert!(super::b::f() > 0); }", "", "b"),
        ("use super::*; fn f() { b::f(c); }", "use crate::exercises::{c as d};", "bc"),
        ("use crate::scenario::{b, c}; #[cfg(test)] use super::b;", "", ""),
        ("mod b {} use b::*;", "", ""),
    ] {
        assert_eq!(siblings(own, second).as_deref(), Ok(used), "{own}");
    }
    for (own, second, why) in [
        ("use super::b::f;", "include!(A);", "uses b.rs, which is refused"),
        ("fn f() { super::b::read(A); }", "pub use std::fs::read;", "together with b.rs"),
        ("impl Drop for super::b::A {}", "", "an `impl` for a type of the exercise b"),
        ("use crate::checks::b::check;", "", "the check of b"),
    ] {
        assert!(siblings(own, second).is_err_and(|told| told.contains(why)), "{own}");
    }
}
