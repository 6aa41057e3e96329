use crate::ballot::{Ballot, VoteError};

/// A candidate and the number of ballots that put them first.
#[derive(Debug, PartialEq, Eq)]
pub struct ScoreLine {
    pub name: String,
    pub votes: usize,
}

/// The candidates and the ballots cast so far.
#[derive(Debug)]
pub struct Poll {
    candidates: Vec<String>,
    ballots: Vec<Ballot>,
}

impl Poll {
    pub fn new(candidates: &[&str]) -> Self {
        Poll {
            candidates: candidates.iter().map(|name| name.to_string()).collect(),
            ballots: Vec::new(),
        }
    }

    /// Records a ballot, unless it names someone who is not standing.
    pub fn cast(&mut self, ballot: Ballot) -> Result<(), VoteError> {
        for name in ballot.choices() {
            if !self.candidates.contains(name) {
                return Err(VoteError::UnknownCandidate(name.clone()));
            }
        }
        self.ballots.push(ballot);
        Ok(())
    }

    pub fn ballot_count(&self) -> usize {
        self.ballots.len()
    }

    /// How many ballots put `name` first.
    pub fn votes_for(&self, name: &str) -> usize {
        self.ballots
            .iter()
            .filter(|ballot| ballot.first_choice() == name)
            .count()
    }

    /// Every candidate, most votes first. Ties are in alphabetical order.
    pub fn standings(&self) -> Vec<ScoreLine> {
        let mut lines: Vec<ScoreLine> = self
            .candidates
            .iter()
            .map(|name| ScoreLine {
                name: name.clone(),
                votes: self.votes_for(name),
            })
            .collect();
        lines.sort_by(|a, b| b.votes.cmp(&a.votes).then(a.name.cmp(&b.name)));
        lines
    }

    /// The candidate with more than half of the votes, if there is one.
    pub fn majority_winner(&self) -> Option<String> {
        let top = self.standings().into_iter().next()?;
        (top.votes * 2 > self.ballot_count()).then_some(top.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_ballot;

    fn poll_of(lines: &[&str]) -> Poll {
        let mut poll = Poll::new(&["Cy", "Ann", "Bob"]);
        for line in lines {
            poll.cast(parse_ballot(line).unwrap()).unwrap();
        }
        poll
    }

    #[test]
    fn refuses_an_unknown_candidate() {
        let mut poll = poll_of(&[]);
        let result = poll.cast(parse_ballot("Ann > Zed").unwrap());
        assert_eq!(result, Err(VoteError::UnknownCandidate("Zed".into())));
        assert_eq!(poll.ballot_count(), 0);
    }

    #[test]
    fn orders_by_votes_then_name() {
        let lines = poll_of(&["Bob > Ann"]).standings();
        let names: Vec<&str> = lines.iter().map(|line| line.name.as_str()).collect();
        assert_eq!(names, ["Bob", "Ann", "Cy"]);
    }

    #[test]
    fn finds_a_majority() {
        let poll = poll_of(&["Ann", "Bob", "Bob > Cy"]);
        assert_eq!(poll.majority_winner(), Some("Bob".into()));
        assert_eq!(poll_of(&["Ann", "Bob"]).majority_winner(), None);
    }
}
