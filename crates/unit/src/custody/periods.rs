//! Which token a card had when it recorded each thing, and so whose that thing is.

use crate::config::Hub;
use measure::Digest;
use protocol::{Claim, Owner, Revision, StreamId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use store::Profile;

/// A time during which the card had one token.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Period {
    /// Both are None for the time before the database kept track: under `replay`, with no hub, or under 0.1.0.
    token: Option<Digest>,
    host: Option<String>,
    /// The card's stream, if a hub accepted it in this period.
    pub stream: Option<StreamId>,
    pub end: Option<End>,
}

/// How the card stood when its token changed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct End {
    pub revision: Revision,
    /// Photos that had been taken but not analysed, by name.
    pub waiting: BTreeSet<String>,
    pub profile: Profile,
}

fn token_of(hub: &Hub) -> Option<Digest> {
    Some(Digest::of(hub.token.as_bytes()))
}

impl Period {
    pub fn under(hub: &Hub) -> Self {
        Self { token: token_of(hub), host: hub.url.host_str().map(Into::into), stream: None, end: None }
    }

    pub fn untracked(stream: Option<StreamId>) -> Self {
        Self { stream, ..Self::default() }
    }

    pub fn is_under(&self, hub: &Hub) -> bool {
        self.token == token_of(hub)
    }

    pub fn claim(&self) -> Claim {
        Claim { token: self.token.map(|token| token.0.into()), stream: self.stream.clone() }
    }

    /// None if it had no token, or one that this hub never issued, as when one is mistyped.
    fn is_own(&self, owner: Owner, hub: &Hub) -> Option<bool> {
        let was_elsewhere = self.host.as_deref().is_some_and(|host| Some(host) != hub.url.host_str());
        match owner {
            _ if self.is_under(hub) => Some(true),
            Owner::ThisUnit => Some(true),
            Owner::AnotherUnit => Some(false),
            Owner::Unknown if self.stream.is_some() || was_elsewhere => Some(false),
            Owner::Unknown => None,
        }
    }
}

/// Whether each period belongs to the unit whose token is `hub`'s, given what the hub said of each.
/// One that cannot be placed does so only if the next that can does, and the last before it too.
pub(super) fn judge(periods: &[Period], owners: &[Owner], hub: &Hub) -> Vec<bool> {
    let placed: Vec<Option<bool>> =
        periods.iter().zip(owners).map(|(period, owner)| period.is_own(*owner, hub)).collect();
    let is_own = |index: usize| {
        let before = placed[..=index].iter().rev().find_map(|is_own| *is_own);
        let after = placed[index..].iter().find_map(|is_own| *is_own);
        before != Some(false) && after == Some(true)
    };
    (0..placed.len()).map(is_own).collect()
}

/// The index of the period in which something was recorded, from when it was stored, if it is, and a photo's name.
pub(super) fn period_of(periods: &[Period], revision: Option<Revision>, name: Option<&str>) -> usize {
    let is_before = |end: &End| {
        revision.is_some_and(|revision| revision <= end.revision) || name.is_some_and(|name| end.waiting.contains(name))
    };
    let index = periods.iter().position(|period| period.end.as_ref().is_some_and(is_before));
    index.unwrap_or(periods.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Owner::{AnotherUnit, ThisUnit, Unknown};

    fn hub(host: &str, token: &str) -> Hub {
        Hub::new(format!("https://{host}").parse().unwrap(), token.into())
    }

    fn under(token: &str) -> Period {
        Period::under(&hub("hub.example", token))
    }

    /// The verdicts on these periods, when the card's token is now another.
    fn verdicts(earlier: &[(Period, Owner)]) -> Vec<bool> {
        let (mut periods, mut owners): (Vec<_>, Vec<_>) = earlier.iter().cloned().unzip();
        periods.push(under("now"));
        owners.push(ThisUnit);
        let mut verdicts = judge(&periods, &owners, &hub("hub.example", "now"));
        assert_eq!(verdicts.pop(), Some(true));
        verdicts
    }

    #[test]
    fn what_no_hub_ever_saw_goes_to_the_first_real_token() {
        let replayed = (Period::untracked(None), Unknown);
        assert_eq!(verdicts(&[replayed.clone(), (under("mistyped"), Unknown)]), [true, true]);
        assert_eq!(verdicts(&[replayed, (under("a"), AnotherUnit)]), [false, false]);
    }

    #[test]
    fn a_mistyped_token_between_two_units_goes_to_neither() {
        assert_eq!(verdicts(&[(under("a"), AnotherUnit), (under("mistyped"), Unknown)]), [false, false]);
        assert_eq!(verdicts(&[(under("renewed"), ThisUnit), (under("mistyped"), Unknown)]), [true, true]);
    }

    #[test]
    fn what_served_or_was_meant_for_another_hub_stays() {
        assert_eq!(verdicts(&[(Period::untracked(Some(StreamId::random())), Unknown)]), [false]);
        assert_eq!(verdicts(&[(Period::under(&hub("other.example", "a")), Unknown)]), [false]);
    }

    #[test]
    fn a_photo_belongs_to_the_token_under_which_it_was_taken_not_analysed() {
        let end = End { revision: Revision(5), waiting: ["late.jpg".into()].into(), profile: Profile::default() };
        let periods = [Period { end: Some(end), ..under("a") }, under("b")];
        assert_eq!(period_of(&periods, Some(Revision(5)), None), 0);
        assert_eq!(period_of(&periods, Some(Revision(6)), Some("late.jpg")), 0);
        assert_eq!(period_of(&periods, Some(Revision(6)), Some("new.jpg")), 1);
        assert_eq!(period_of(&periods, None, Some("new.jpg")), 1);
    }
}
