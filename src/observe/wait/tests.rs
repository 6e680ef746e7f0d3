//! Waits on a fake pane, with a paused clock.
