//! Who runs in a pane, from the process table.
