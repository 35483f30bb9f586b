//! Labelled queries, and how near the top their answers come.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use toolgate::search::{Index, rank};
use toolgate::tool::Tool;

use crate::{Result, read};

pub struct Labelled {
    pub query: String,
    /// Numbers of tools.
    answers: Vec<usize>,
}

/// The queries that `set` has for `api`. Every API has held-out ones, and may have no others.
pub fn labelled(set: &str, api: &str, tools: &[Arc<Tool>]) -> Result<Vec<Labelled>> {
    let file = |set| Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/search/{set}/{api}.txt"));
    if !file(set).exists() && file("held-out").exists() {
        return Ok(Vec::new());
    }
    let number = |name| tools.iter().position(|tool| tool.name == name).ok_or(format!("{api} has no `{name}`"));
    let text = read(&file(set))?;
    let lines = text.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let (query, answers) = line.split_once(" | ").ok_or(format!("`{line}` has no answer"))?;
        let answers = answers.split(' ').map(number).collect::<std::result::Result<_, _>>()?;
        Ok(Labelled { query: query.into(), answers })
    });
    lines.collect()
}

/// Two of RestBench's labels name no operation, and are dropped.
pub fn restbench(file: &Path, tools: &[Arc<Tool>]) -> Result<Vec<Labelled>> {
    #[derive(Deserialize)]
    struct Case {
        query: String,
        solution: Vec<String>,
    }
    let cases: Vec<Case> = serde_json::from_str(&read(file)?)?;
    let labelled = cases.into_iter().map(|Case { query, solution }| {
        let answers =
            (0..tools.len()).filter(|&n| solution.iter().any(|route| route.trim() == tools[n].route.to_string()));
        Labelled { query, answers: answers.collect() }
    });
    Ok(labelled.collect())
}

/// How often any answer is first, and among the first five.
pub fn report(title: &str, queries: &[Labelled], tools: &[Arc<Tool>], show_misses: bool) {
    if queries.is_empty() {
        return;
    }
    let index = Index::of_tools(tools);
    let (mut first, mut in_five) = (0, 0);
    for Labelled { query, answers } in queries {
        let found = search(query, &index, 100);
        let place = found.iter().position(|n| answers.contains(n)).unwrap_or(100);
        first += usize::from(place == 0);
        in_five += usize::from(place < 5);
        if show_misses && place > 0 {
            println!("  {:3} {query}: {}", place + 1, names(found.iter().take(3), tools));
        }
    }
    let percent = |hits| 100.0 * hits as f64 / queries.len() as f64;
    println!("{title}: {} queries, first {:.0}%, top five {:.0}%", queries.len(), percent(first), percent(in_five));
}

/// The mean part of a query's answers that is among the first ten.
pub fn report_recall(title: &str, queries: &[Labelled], tools: &[Arc<Tool>], show_misses: bool) {
    let index = Index::of_tools(tools);
    let mut sum = 0.0;
    for Labelled { query, answers } in queries {
        let found = search(query, &index, 10);
        let missed: Vec<_> = answers.iter().filter(|n| !found.contains(n)).collect();
        sum += 1.0 - missed.len() as f64 / answers.len() as f64;
        if show_misses && !missed.is_empty() {
            println!("  {query}: lacks {}", names(missed.into_iter(), tools));
        }
    }
    println!("{title}: {} queries, recall at ten {:.3}", queries.len(), sum / queries.len() as f64);
}

fn search(query: &str, index: &Index, count: usize) -> Vec<usize> {
    rank(query, &[("api", index)], |_| true, count).into_iter().map(|hit| hit.document).collect()
}

fn names<'a>(numbers: impl Iterator<Item = &'a usize>, tools: &[Arc<Tool>]) -> String {
    numbers.map(|&n| &*tools[n].name).collect::<Vec<_>>().join(" ")
}
