//! Counts ranked ballots.

mod ballot;
mod poll;
mod report;

pub use ballot::{parse_ballot, Ballot, VoteError};
pub use poll::{Poll, ScoreLine};
pub use report::{bar, percent, render};
