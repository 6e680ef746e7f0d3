//! The errors and verdicts in the output of common tools.
