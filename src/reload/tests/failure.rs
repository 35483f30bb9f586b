//! What the rest of the process learns when the reload thread fails.

use std::sync::Arc;

use futures_util::FutureExt;

use super::samples;
use crate::reload::driver::Reloader;
use crate::source::Layout;

#[test]
fn a_panic_on_the_reload_thread_is_told_to_whoever_holds_a_trigger() {
    let directory = tempfile::tempdir().unwrap();
    let layout = Layout::Directory(directory.path().into());
    let compiler = samples::compiler();
    let first = crate::reload::FirstGateway::load(&compiler, &layout).unwrap();
    let reloader = Reloader::start(first, layout, compiler, Arc::default(), None).unwrap();
    let trigger = reloader.trigger();
    assert!(trigger.ended().now_or_never().is_none());
    let thread = std::thread::spawn(move || {
        let _reloader = reloader;
        panic!("the reload thread fails");
    });
    assert!(thread.join().is_err());
    assert!(trigger.ended().now_or_never().is_some());
}
