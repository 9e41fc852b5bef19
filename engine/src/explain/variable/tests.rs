use super::{File, Handles};

const MARKS: [char; 3] = ['@', '$', '^'];

/// In `source`, `@` stands before the call that made the handles, `$` before the running one, and
/// `^` before the one that made the next newer handle.
fn names(source: &str, op: &str, count: usize) -> String {
    let position = |mark: char| {
        let text = source.replace(|other| other != mark && MARKS.contains(&other), "");
        let before = &text[..text.find(mark)?];
        let column = before.rsplit('\n').next()?.chars().count() + 1;
        Some((before.matches('\n').count() as u32 + 1, column as u32))
    };
    let (call, now, next) = (position('@').unwrap(), position('$'), position('^'));
    let handles = Handles { call, op, count, is_on_host: false, now, next };
    let variable = File::new(&source.replace(MARKS, "")).variable(&handles);
    variable.map_or(String::new(), |variable| {
        let returned = variable.returned_by.map(|function| format!("{function}()"));
        let inside = variable.or_inside.map(|function| format!("inside {function}"));
        variable.names.into_iter().chain(returned).chain(inside).collect::<Vec<_>>().join(", ")
    })
}

#[track_caller]
fn check(cases: &[(&str, usize, &str)]) {
    for &(body, count, expected) in cases {
        let source =
            if body.contains("fn ") { body.into() } else { format!("fn f() {{ {body} }}") };
        assert_eq!(names(&source, "exp", count), expected, "{source}");
    }
}

#[test]
fn a_handle_is_named_by_where_its_statement_puts_it() {
    check(&[
        ("let loss = x.@exp()?; $step();", 1, "loss"),
        ("let mut y: Tensor = @Tensor::exp(x).unwrap().requires_grad_()?;", 1, "y"),
        ("let y = a::b(c)?\n    .d[0]\n    .@exp()?;", 1, "y"),
        ("let mut y = a(); loop { y = x.@exp()?; $step(); }", 1, "y"),
        ("let mut all = vec![]; for x in xs { all.push(x.@exp()?); $step(); }", 3, "all"),
        ("let mut map = m(); map.insert(key, (1, x.@exp()?));", 2, "map"),
        ("self.total = Some(x.@exp()?);", 1, "self.total"),
        ("self.log.borrow_mut().push(x.@exp()?);", 4, "self.log"),
        ("let mut all = v(); for y in &mut all { *y = x.@exp()?; } $step();", 4, "all"),
        ("for y in self.all.iter_mut() { *y = y.clone().@exp()?; }", 4, "self.all"),
        ("self.slots[i] = x.@exp()?;", 4, "self.slots"),
        ("let (a, b) = (x.exp()?, y.@exp()?);", 1, "b"),
        ("let (mut h, mut c) = s(); (h, c) = (h.@exp(), c.exp());", 1, "h"),
        ("let y = if a { x } else if b { x.@exp()? } else { z };", 1, "y"),
        ("let y = match a { Some(x) => x.@exp()?, None => z };", 1, "y"),
        ("let (y, (h, c)) = x.@exp()?; let z = y.sum()?; h.shape(); $step();", 3, "y, h, c"),
        ("let y = no_grad(|| x.@exp())?;", 1, "y"),
        ("let ys = xs.iter().map(|x| x.@exp()).collect::<Result<Vec<_>>>()?;", 5, "ys"),
        ("fn new() -> Self { Self { count: 0, total: x.@exp() } }", 1, "self.total"),
        (
            "fn f(out: &mut Vec<Tensor>) { out.push(x.@exp()?); } fn g() { f(v); $step(); }",
            2,
            "out",
        ),
    ]);
}

#[test]
fn a_handle_is_followed_when_it_moves() {
    let pushed = |body: &str| format!("let mut all = vec![]; loop {{ let y = x.@exp()?; {body} }}");
    check(&[
        ("let a = x.@exp()?; let b = a; $step();", 1, "b"),
        ("let a = x.@exp()?; $step(); let b = a;", 1, "a"),
        ("let a = x.@exp()?; let a = z; let b = a; $step();", 1, "a"),
        (&pushed("all.push(y); $step();"), 1, "all"),
        (&pushed("$step(); all.push(y);"), 1, "y"),
        (&pushed("$step(); all.push(y);"), 3, "y, all"),
        (&pushed("if c { all.push(y); } $step();"), 1, "y, all"),
        (&pushed("all.push(y);"), 1, "all"),
        (&pushed("y.backward()?; all.push(y);"), 9, "all"),
        ("let mut all = vec![x.@exp()?]; let last = all.pop(); $step();", 1, "all, last"),
        ("pub fn f() { let y = x.@exp()?; y.$backward(); self.all.push(y); }", 3, "y, self.all"),
        ("let all = vec![x.@exp()?]; for y in all { $step(); }", 2, "all, y"),
        ("let all = vec![x.@exp()?]; let moved = all; $step();", 2, "moved"),
        (
            "if let Some(old) = self.y.take() { self.z = old; } self.y = Some(x.@exp()?);",
            1,
            "self.y, self.z",
        ),
        (
            "match self.y.take() { Some(old) => drop(old), None => {} } self.y = x.@exp();",
            1,
            "self.y",
        ),
        ("let all = [x.@exp()?, y]; let [a, b] = all; $step();", 1, "a, b"),
        ("let a = x.@exp()?; let _ = a; $step();", 1, "a"),
        ("let a = x.@exp()?.remove(0); $step();", 1, "a"),
        ("let show = |n: u8, kept: T| { $step(); }; show(1, x.@exp()?);", 1, "kept"),
        ("let new = || x.@exp(); let (a, b) = (new()?, new()?); f(T::new()); $step();", 2, "a, b"),
        (
            "fn f(call: F) { let a = x.@exp()?; call(&a); } fn g() { $step(); } fn h() { f(g); }",
            1,
            "a",
        ),
        ("let all = vec![x.@exp()?]; let copy = all.clone(); $step();", 2, "all, copy"),
        ("fn f() { let a = x.@exp()?; g(1, a); } fn g(n: u8, b: Tensor) { $step(); }", 1, "a, b"),
    ]);
}

#[test]
fn a_result_is_followed_to_the_caller_that_is_running() {
    let helper = "fn loss() -> Result<Tensor> { let y = x.@exp()?; Ok(y) }";
    let two = |first: &str, second: &str| {
        format!(
            "{helper} fn a() {{ let one = loss()?; {first} }}
             fn b() {{ let mut all = vec![]; all.push(loss()?); {second} }}"
        )
    };
    check(&[
        (&two("$step();", ""), 1, "one"),
        (&two("", "$step();"), 2, "all"),
        (&two("", ""), 1, "one, all"),
        ("fn g() -> T { Ok((a, x.@exp()?)) } fn f() { let (p, q) = g()?; $step(); }", 1, "q"),
        ("let make = |x| x.@exp(); let y = make(a)?; $step();", 1, "y"),
        ("pub fn g() -> T { let mut all = vec![]; all.push(x.@exp()?); Ok(all) }", 2, "all, g()"),
    ]);
}

#[test]
fn a_result_is_followed_through_a_function_that_was_passed_on() {
    let passed =
        |body: &str| format!("fn g() -> T {{ x.@exp() }} fn run(n: u8, form: F) {{ {body} }}");
    let with = |body: &str, rest: &str| format!("{} {rest}", passed(body));
    let (called, direct) = ("let y = form()?; $step();", "fn f() { run(1, g); }");
    check(&[
        (&with(called, direct), 1, "y"),
        (&with(called, "fn f() { run(1, || checkpoint(|_| g(), &[])); }"), 1, "y"),
        (&with(called, "fn via(form: F) { run(1, form); } fn f() { via(g); }"), 1, "y"),
        (&with("let y = no_grad(form)?; $step(); run(n, form);", direct), 1, "y"),
        // This `run` may have been given another function, while `first` keeps the handle.
        (&with(called, "fn f() { let first = g()?; run(1, g); run(1, h); }"), 1, "first, y"),
        (&with("keep(form); let y = form()?; $step();", direct), 1, ""),
        (&with("let y = z.form()?; $step();", direct), 1, ""),
        (&with(called, "fn f() { other.run(1, g); }"), 1, ""),
    ]);
}

#[test]
fn two_types_may_have_methods_and_fields_of_one_name() {
    let source = "impl A { fn add(&mut self, y: T) { self.all.push(y); } }
        impl B { fn add(&mut self, y: T) { keep(self.all); } }
        fn f() { meter.add(x.@exp()?); $step(); }";
    check(&[(source, 2, "self.all")]);
}

#[test]
fn where_the_source_does_not_show_the_holder_there_is_no_name() {
    check(&[
        ("let y = x.@exp()?.$sum()?;", 1, ""),
        ("let y = z.add(x.@exp()?)?;", 1, ""),
        ("let y = x.@exp()?; keep(y); $step();", 1, ""),
        ("let y = x.@exp()?; if c { keep(y); } $step();", 1, ""),
        ("let mut y = x.@exp()?; swap(&mut y, &mut z); $step();", 1, ""),
        ("let all = vec![x.@exp()?]; for y in all { keep(y); } $step();", 1, ""),
        ("let all = vec![x.@exp()?]; let b = all.into_iter().next(); $step();", 1, ""),
        ("let mut y = a(); for y in &mut ys { *y = x.@exp()?; } $step();", 1, ""),
        ("pub fn g() -> T { x.@exp() }", 1, ""),
        ("let y = x.@exp; // an edit has moved the call", 1, ""),
    ]);
}

#[test]
fn what_a_forward_makes_on_its_way_is_not_its_result() {
    let keeping = "fn forward(&self, x: T) -> T { self.seen.push(x.exp()); z }";
    check(&[
        ("let y = model.@forward(x)?; $step();", 1, "y"),
        ("let y = model.@$forward(x)?;", 1, ""),
        ("let y = model.@forward(x)?; $step();", 3, ""),
        ("let mut y = a(); loop { y = model.@$forward(x)?; }", 2, "y, inside forward"),
        (&format!("{keeping} fn f() {{ let y = model.@forward(x)?; $step(); }}"), 1, ""),
    ]);
}

#[test]
fn a_handle_that_is_older_than_the_running_calls_argument_is_an_earlier_result() {
    let pushed = |call: &str| format!("let mut all = vec![]; loop {{ all.push({call}?); }}");
    check(&[
        (&pushed("model.@$forward(x.^to(gpu)?)"), 1, "all"),
        (&pushed("model.@$forward(x.^to(gpu)?)"), 2, "all"),
        (&pushed("model.@$^forward(x.to(gpu)?)"), 1, ""),
        (&pushed("@$checkpoint(|x| x.^tanh(), x)"), 1, ""),
    ]);
}

#[test]
fn a_models_forward_is_not_that_of_its_layers() {
    let model = |field: &str| {
        format!(
            "struct Net {{ body: {field} }}
             impl Net {{ fn forward(&self, x: T) -> T {{
                 let h = self.body.forward(x)?; Ok((h.@exp()?, h)) }} }}
             fn f() {{ let (a, b) = net.forward(x)?; $step(); }}"
        )
    };
    check(&[(&model("nn::Linear"), 1, "a"), (&model("Box<Net>"), 1, "")]);
}

#[test]
fn comments_and_strings_are_not_code() {
    let noise =
        r###"/* let a = /* ( */ */ p("let b = \" (", r#"" {"#, '"', '(', b'\''); 'l: loop {}"###;
    check(&[(&format!("{noise} let größe = // let c =\n x.@exp()?;"), 1, "größe")]);
}

#[test]
fn no_text_makes_it_panic_or_hang() {
    let text = include_str!("tests.rs").replace(['"', '@', '$'], " ");
    let words: Vec<&str> = text.split_inclusive([' ', '(', ')', '.']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let start = random.usize(..words.len() - 60);
        let mut piece = words[start..start + 60].to_vec();
        piece.swap(random.usize(..60), random.usize(..60));
        let source = format!("fn f() {{ {} }}", piece.concat().replace('\n', " "));
        let file = File::new(&source);
        for column in 1..source.len() as u32 {
            let now = Some((1, random.u32(1..=column)));
            file.variable(&Handles {
                call: (1, column),
                op: "exp",
                count: 1,
                is_on_host: true,
                now,
                next: now,
            });
        }
    }
}
