//! The `toolgate` commands of each page, given to the real binary.
//!
//! Those in `sh` blocks are run in the page's order, beside the README's pair and a copy of `config/`.
//! Every URL is turned to a mock on loopback, every port to a free one, and every path to the test's own.

use regex::Regex;

use super::page::Page;
use super::{captures, entries, repository};
use crate::rig::*;

/// The revision that the examples name.
const SOME_REVISION: &str = "3fa9c1";
const TOKEN: &str = "tok-5c1e77d0";

/// A page's reader, at a shell.
struct Reader {
    site: Site,
    upstream: Upstream,
}

impl Reader {
    fn new() -> Self {
        let readme = Page::read("README.md");
        let spec = readme.blocks("yaml")[0].to_owned();
        let upstream = Upstream::answering(move |request| match request.path() {
            "/openapi.json" => Reply::bytes("application/yaml", spec.clone()),
            _ => Reply::json(json!({"id": "7"})),
        });
        let reader = Self { site: Site::new(), upstream };
        for file in entries(&repository().join("config")) {
            let name = file.strip_prefix(repository()).unwrap().to_str().unwrap();
            reader.site.write(name, reader.on_loopback(&std::fs::read_to_string(&file).unwrap()));
        }
        for folder in [".", "config"] {
            reader.site.write(&format!("{folder}/orders.yaml"), readme.blocks("yaml")[0]);
            reader.site.write(&format!("{folder}/orders.toml"), reader.on_loopback(readme.blocks("toml")[0]));
        }
        reader.site.secret_env("ORDERS_TOKEN", TOKEN);
        reader
    }

    fn on_loopback(&self, text: &str) -> String {
        let text = Regex::new(r"(127\.0\.0\.1:|--port )\d+").unwrap().replace_all(text, "${1}0");
        Regex::new(r"https?://[\w.:-]+").unwrap().replace_all(&text, self.upstream.url()).into()
    }

    /// Returns whether the line was a `toolgate` command.
    fn enter(&self, line: &str) -> bool {
        let line = self.on_loopback(line).replace("/etc/toolgate", "config").replace("/var/lib/toolgate", "../state");
        let words = words(&line);
        if let ["export", variables @ ..] = &*words {
            for (name, value) in variables.iter().map(|variable| variable.split_once('=').unwrap()) {
                self.site.env(name, if value == "…" { TOKEN } else { value });
            }
        }
        let Some(arguments) = arguments(&words) else { return false };
        println!("$ {line}");
        let is_outside = |word: &&str| word.split('=').any(|part| part.starts_with(['/', '~']));
        assert!(!arguments.iter().any(is_outside), "this would touch the machine's own files");
        match arguments {
            ["serve", ..] => self.serve(arguments),
            ["init", ..] => drop(self.site.remove("orders.toml").run(arguments).exited(0)),
            ["revisions", ..] => {
                let revision = self.make_history();
                let own = arguments.iter().map(|word| if *word == SOME_REVISION { &*revision } else { word });
                self.site.run(&Vec::from_iter(own)).exited(0);
            }
            ["audit", ..] => {
                self.site.serve_with(&["--dir", "config"]).stop();
                self.site.run(arguments).exited(0);
            }
            _ => drop(self.site.run(arguments).exited(0)),
        }
        true
    }

    fn serve(&self, arguments: &[&str]) {
        let process = self.site.spawn(arguments);
        let tools = if arguments.contains(&"--dir") || arguments.contains(&"--port") {
            Gateway::new(process).client("/mcp").names()
        } else {
            Stdio::new(process, MODERN).names()
        };
        assert!(tools.iter().any(|name| name.ends_with("get_order")), "{tools:?}");
    }

    /// Serves two versions of `orders`, and returns the revision of the first.
    fn make_history(&self) -> String {
        let gateway = self.site.serve_with(&["--dir", "config"]);
        let loaded = [r#""loaded""#, r#""orders""#];
        let first = gateway.wait_for_log(&loaded);
        let edited = self.site.read("config/orders.toml") + "# Edited.\n";
        gateway.logs_after(&loaded, || self.site.replace("config/orders.toml", edited));
        gateway.stop();
        first["revision"].as_str().unwrap().into()
    }
}

/// Up to a comment, and without their quotes.
fn words(line: &str) -> Vec<&str> {
    let words = captures(r#"('[^']*'|"[^"]*"|\S+)"#, line).into_iter().take_while(|word| *word != "#");
    words.map(|word| word.trim_matches(['\'', '"'])).collect()
}

/// What toolgate is given, if it is one of the line's commands.
fn arguments<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    words.split(|word| ["|", ">", "<", "&&", "&", "--", "sudo"].contains(word)).enumerate().find_map(|(n, part)| {
        part.strip_prefix(&["toolgate"]).or((n == 1 && words.starts_with(&["cargo", "run"])).then_some(part))
    })
}

#[test]
fn each_command_in_a_shell_block_succeeds() {
    let mut pages_with_commands = Vec::new();
    for page in Page::all() {
        let (reader, script) = (Reader::new(), page.blocks("sh").concat().replace("\\\n", ""));
        println!("{}", page.name);
        if script.lines().filter(|line| reader.enter(line)).count() > 0 {
            pages_with_commands.push(page.name);
        }
    }
    assert_contains(pages_with_commands.join(" "), &["README.md", "docs/cli.md", "docs/connect.md"]);
}

/// Such a mention may be incomplete, or need a browser. So it ends in a flag that stops the parser, which
/// names that flag only if it took all the words before it.
#[test]
fn each_command_in_a_sentence_is_parsed() {
    let (site, mut parsed) = (Site::new(), 0);
    for page in Page::all() {
        for span in page.code_spans() {
            let words = words(span);
            let Some(arguments) = arguments(&words) else { continue };
            let refusal = site.run(&[arguments, &["--end-of-example"]].concat()).exited(2).stderr;
            assert!(refusal.contains("argument '--end-of-example'"), "{}: `{span}`\n{refusal}", page.name);
            parsed += 1;
        }
    }
    assert!(parsed > 10, "only {parsed} commands were found");
}

#[test]
fn the_readme_points_clients_at_the_address_that_config_serves() {
    let config: toml::Table =
        std::fs::read_to_string(repository().join("config/gateway.toml")).unwrap().parse().unwrap();
    let endpoint = format!("http://{}/mcp\n", config["listen"].as_str().unwrap());
    assert_contains(Page::read("README.md").blocks("sh").concat(), &[&endpoint]);
}
