use std::fmt;

/// Why a ballot was refused.
#[derive(Debug, PartialEq, Eq)]
pub enum VoteError {
    Blank,
    UnknownCandidate(String),
}

impl fmt::Display for VoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            VoteError::Blank => write!(f, "the ballot is blank"),
            VoteError::UnknownCandidate(name) => write!(f, "{name} is not standing"),
        }
    }
}

impl std::error::Error for VoteError {}

/// One voter's choices, best first. Never empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ballot {
    choices: Vec<String>,
}

impl Ballot {
    pub fn choices(&self) -> &[String] {
        &self.choices
    }

    pub fn first_choice(&self) -> &str {
        &self.choices[0]
    }
}

/// Parses a line such as `Ann > Bob > Cy`.
pub fn parse_ballot(line: &str) -> Result<Ballot, VoteError> {
    let choices: Vec<String> = line
        .split('>')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect();
    if choices.is_empty() {
        return Err(VoteError::Blank);
    }
    Ok(Ballot { choices })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_names_in_order() {
        let ballot = parse_ballot(" Ann >Bob > ").unwrap();
        assert_eq!(ballot.choices(), ["Ann", "Bob"]);
    }

    #[test]
    fn refuses_a_blank_line() {
        assert_eq!(parse_ballot("  "), Err(VoteError::Blank));
    }
}
