//! The time and memory that indexes take, for one spec and for 50,000 operations copied from it.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use toolgate::search::{Index, rank};
use toolgate::tool::Tool;

use crate::quality::Labelled;

const MANY: usize = 50_000;

pub fn report(tools: &[Arc<Tool>], queries: &[Labelled]) {
    let many: Vec<_> = tools.iter().cycle().take(MANY).cloned().collect();
    let long = queries.iter().map(|labelled| &*labelled.query).collect::<Vec<_>>().join(" ");
    for (tools, per_index) in [(tools, tools.len()), (&many, MANY), (&many, 50)] {
        let build = || tools.chunks(per_index).map(Index::of_tools).collect::<Vec<_>>();
        let (building, indexes) = (median_of_five(build), build());
        let megabytes = indexes.iter().map(Index::bytes).sum::<usize>() as f64 / 1e6;
        let names: Vec<_> = (0..indexes.len()).map(|n| format!("service-{n}")).collect();
        let named: Vec<_> = names.iter().map(String::as_str).zip(&indexes).collect();
        let time = |query: &str| median_of_five(|| rank(query, &named, |_| true, 10));
        let mut times: Vec<_> = queries.iter().map(|labelled| time(&labelled.query)).collect();
        times.sort_unstable();
        println!("{} operations, {per_index} to an index: built in {building:.0?}, {megabytes:.1} MB", tools.len());
        if let (Some(median), Some(slowest)) = (times.get(times.len() / 2), times.last()) {
            println!("  search: median {median:.2?}, slowest {slowest:.2?}, all queries as one {:.2?}", time(&long));
        }
    }
}

fn median_of_five<T>(work: impl Fn() -> T) -> Duration {
    let mut times = [(); 5].map(|()| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    });
    times.sort_unstable();
    times[2]
}
