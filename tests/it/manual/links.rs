//! Links between the pages, and from them to the repository's files.

use super::page::Page;
use super::{assert_none, captures, repository};

#[test]
fn each_relative_link_leads_to_a_file_and_its_heading() {
    let mut faults = Vec::new();
    for page in Page::all() {
        let own = repository().join(&page.name);
        for link in captures(r"\]\(([^)\s]+)\)", &page.prose).into_iter().filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { own.clone() } else { own.parent().unwrap().join(path) };
            let has_heading = || Page::read(target.to_str().unwrap()).anchors().contains(&anchor.into());
            if !target.exists() || !(anchor.is_empty() || has_heading()) {
                faults.push(format!("{}: {link} leads nowhere", page.name));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_readme_links_each_page() {
    let readme = Page::read("README.md");
    for page in Page::all().iter().filter(|page| page.name.starts_with("docs/")) {
        assert!(readme.prose.contains(&format!("]({})", page.name)), "the README does not link {}", page.name);
    }
}
