//! The commands in a pane, from whatever tells them apart.
