//! The observer's entry point.

fn main() {}
