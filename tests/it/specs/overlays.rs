//! OpenAPI Overlays.

use super::*;

fn patched(actions: &str) -> Output {
    let site = Site::new();
    site.write("patch.yaml", format!("overlay: 1.1.0\nactions:\n{actions}"));
    print(&site, NOTES, "overlays = ['patch.yaml']")
}

#[test]
fn updates_merge_objects_extend_arrays_and_replace_the_rest() {
    let output = patched(
        "- { target: \"$.paths['/notes'].post\", update: { summary: First, parameters: [{ name: a, in: query }] } }
- { target: $..post, update: { parameters: [{ name: b, in: query }] } }
- { target: $..post.parameters, update: { name: c, in: query } }
- { target: $..post.summary, update: Last }",
    );
    assert_eq!(tools(&output)[0]["description"], "Last");
    for name in ["a", "b", "c", "body"] {
        assert!(argument(&output, name).is_object(), "{name} is missing");
    }
}

#[test]
fn removal_takes_every_match() {
    let output = patched(
        "- { target: $..post, update: { parameters: [{ name: a, in: query }, { name: b, in: query }, { name: c, in: query }] } }
- { target: \"$..parameters[?@.name == 'a' || @.name == 'c']\", remove: true }
- { target: $.paths.*.get, remove: true, update: { summary: Ignored } }",
    );
    assert_eq!(names(&output), ["create_note"]);
    assert_eq!(["a", "b", "c"].map(|name| argument(&output, name).is_object()), [false, true, false]);
}

#[test]
fn a_copy_and_a_removal_move_a_path() {
    let output = patched(
        "- { target: $.paths, update: { '/memos/{id}': {} } }
- { target: \"$.paths['/memos/{id}']\", copy: \"$.paths['/notes/{id}']\" }
- { target: \"$.paths['/notes/{id}']\", remove: true }
- { target: \"$.paths['/memos/{id}'].get.operationId\", remove: true }",
    );
    assert_eq!(names(&output), ["create_note", "get_memos_id", "list_notes"]);
}

#[test]
fn an_action_that_does_nothing_is_reported_at_its_line() {
    for (action, cause) in [
        ("{ target: $.paths.gone, remove: true }", "matches nothing"),
        ("{ target: $.paths./notes, remove: true }", "not an RFC 9535 JSONPath"),
        ("{ target: $.info }", "none of `update`, `copy` and `remove`"),
        ("{ target: $.info, update: 1 }", "only an object"),
        ("{ target: $.info, copy: $.paths.* }", "must match one node"),
    ] {
        assert_contains(patched(&format!("- {action}")).stderr, &[cause, "patch.yaml:3"]);
    }
}
