use super::{Code, Statement};

/// In `body`, `@` stands before the call that made the handle.
fn statement(body: &str) -> Option<Statement> {
    let source = format!("fn f() {{\n{body}\n}}");
    let before = source[..source.find('@').unwrap()].replace('\t', "    ");
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    Code::new(&source.replace('@', "")).statement(before.split('\n').count() as u32, column as u32)
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for &(body, expected) in cases {
        let found = statement(body).and_then(|statement| statement.binding).map(|binding| {
            let line = body.lines().nth(binding.line as usize - 2).unwrap();
            assert!(line.contains(&binding.name), "{} is not in {line}", binding.name);
            format!("{}{}", if binding.is_collection { "in " } else { "" }, binding.name)
        });
        assert_eq!(found.unwrap_or_default(), expected, "{body}");
    }
}

#[test]
fn a_variable_or_a_field_gives_its_name() {
    check(&[
        ("let loss = x.@exp()?;", "loss"),
        ("let mut y: Tensor = @Tensor::exp(x).unwrap().requires_grad_()?;", "y"),
        ("if a { b(); }\nlet y =\n    a::b(|c| c == d, e)?\n    .d[0]\n    .@exp()?;", "y"),
        ("let slope = @autograd::grad(&y, &[&x], options)?.remove(0);", "slope"),
        ("loop { y = x.@exp()? }", "y"),
        ("self.total = Some(x.@exp().expect(\"no (room\"));", "self.total"),
        ("for y in &mut all { *y = x.@exp()?; }", "y"),
        ("let y = no_grad(|| autocast(DType::Bf16, || model.@forward(x)))?;", "y"),
        ("Ok(Self { count: 0, total: @Tensor::zeros(&[], device)? })", "total"),
        ("let (a, mut b): (T, T) = (x.exp()?, y.@exp()?);", "b"),
        ("(loss, (h, c)) = (l, (h.@detach(), c.detach()));", "h"),
        ("\tlet größe = // let other = (\n\tf(\"ä;\\\"\", '(', '\"').@exp()?;", "größe"),
    ]);
}

#[test]
fn a_collection_gives_its_name() {
    check(&[
        ("for x in xs { all.push(x.@exp()?); }", "in all"),
        ("map.insert(key, (1, x.@exp()?));", "in map"),
        ("self.log.borrow_mut().push_back(x.@exp()?);", "in self.log"),
        ("self.log\n    .push(\n        x.@exp()?,\n    );", "in self.log"),
        ("self.slots[i] = x.@exp()?;", "in self.slots"),
        ("let map: Map<K, T> = keys.map(|k| (k, x.@exp().unwrap())).collect();", "in map"),
        ("let all = vec![a, x.@exp()?];", "in all"),
        ("self.state = (h.detach(), c.@detach());", "in self.state"),
        ("let ys = xs.iter().map(|x| x.@exp()).collect::<Result<Vec<_>>>()?;", "in ys"),
    ]);
}

#[test]
fn in_doubt_there_is_no_name() {
    let bodies = [
        "x.@exp()",
        "return Ok(x.@exp()?);",
        "let y = x.@exp()?.sum()?;",
        "let y = z.add(x.@exp()?)?;",
        "let y = Tensor::cat(&[a, x.@exp()?], 0)?;",
        "let y = make()(x.@exp()?);",
        "let y = rows()[x.@exp()?];",
        "let (y, state) = lstm.@forward(x, state)?;",
        "let (a, .., b) = (c, x.@exp()?, d);",
        "let (a, b) = (c, d, x.@exp()?);",
        "let make = |x: T| x.@exp();",
        "let make = || Ok(x.@exp()?);",
        "let y = if a { x.@exp()? } else { z };",
        "let y = match a { _ => x.@exp()? };",
        "match a { None => x.@exp()?, _ => y }",
        "if let Some(y) = x.@grad() { keep(y); }",
        "let done = no_grad(|| Ok(y = Some(x.@exp()?)));",
        "let done: Vec<()> = xs.map(|x| y = x.@exp().unwrap()).collect();",
        "let add = |a, b| a.@add(b);",
        "let a = 1; /* let b = */ let y = x.@exp()?;",
        "let _ = x.@exp()?;",
        "total += x.@exp()?;",
        "lists.entry(key).or_default().push(x.@exp()?);",
        "let y = x.e@xp()?;",
        "let y = @make!(x);",
        "let y = change!(x.@exp()?);",
        "let y = x.@exp()?.contiguous()?;",
    ];
    check(&bodies.map(|body| (body, "")));
}

#[test]
fn a_further_call_uses_a_result_up() {
    let chained = statement("model.@forward(x)?\n    .mean()").unwrap();
    assert_eq!((chained.callee.as_str(), chained.is_chained), ("forward", true));
    assert!(!statement("keep(model.@forward(x).unwrap(), 1);").unwrap().is_chained);
    assert!(!statement("model.@forward(x)?.to(device)").unwrap().is_chained);
    assert!(!statement("match model.@forward(x) { _ => {} }").unwrap().is_chained);
}

#[test]
fn no_text_makes_it_panic_or_hang() {
    let text = include_str!("tests.rs").replace(['"', '@'], " ");
    let words: Vec<&str> = text.split_inclusive([' ', '(', ')', '.']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let start = random.usize(..words.len() - 60);
        let mut piece = words[start..start + 60].to_vec();
        piece.swap(random.usize(..60), random.usize(..60));
        let source = format!("fn f() {{ {} }}", piece.concat().replace('\n', " "));
        let code = Code::new(&source);
        for statement in (1..source.len() as u32 + 3).filter_map(|at| code.statement(1, at)) {
            assert!(statement.binding.is_none_or(|binding| source.contains(&binding.name)));
        }
        assert!(code.statement(3, 1).is_none());
    }
}
