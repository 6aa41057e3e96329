use crate::poll::{Poll, ScoreLine};

const BAR_WIDTH: usize = 20;

/// `part` as a percentage of `whole`, to the nearest whole number.
pub fn percent(part: usize, whole: usize) -> usize {
    if whole == 0 {
        return 0;
    }
    (part * 100 + whole / 2) / whole
}

/// A row of `#` for a percentage.
pub fn bar(share: usize) -> String {
    "#".repeat(share * BAR_WIDTH / 100)
}

fn row(line: &ScoreLine, total: usize) -> String {
    let share = percent(line.votes, total);
    let text = format!(
        "{:<8}{:>3} {share:>3}% {}",
        line.name,
        line.votes,
        bar(share)
    );
    text.trim_end().to_string()
}

/// The standings as a table, one candidate a line.
pub fn render(poll: &Poll) -> String {
    let mut out = String::new();
    for line in poll.standings() {
        out.push_str(&row(&line, poll.ballot_count()));
        out.push('\n');
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_ballot;

    #[test]
    fn rounds_percentages() {
        assert_eq!(percent(1, 3), 33);
        assert_eq!(percent(2, 3), 67);
        assert_eq!(percent(0, 0), 0);
    }

    #[test]
    fn renders_the_leader_first() {
        let mut poll = Poll::new(&["Ann", "Bob"]);
        poll.cast(parse_ballot("Bob").unwrap()).unwrap();
        assert!(render(&poll).starts_with("Bob       1 100% ####"));
    }
}
