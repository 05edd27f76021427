use super::Rule;

/// A set of rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet(u32);

impl RuleSet {
    #[inline]
    pub fn contains(self, rule: Rule) -> bool {
        self.0 & 1 << rule as u32 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn set(&mut self, rule: Rule, is_member: bool) {
        self.0 = self.0 & !(1 << rule as u32) | u32::from(is_member) << rule as u32;
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// In the order in which rules name a denial.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Rule> {
        std::iter::from_fn(move || {
            let rule = *Rule::ALL.get(self.0.trailing_zeros() as usize)?;
            self.set(rule, false);
            Some(rule)
        })
    }
}

impl FromIterator<Rule> for RuleSet {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self(
            rules
                .into_iter()
                .fold(0, |bits, rule| bits | 1 << rule as u32),
        )
    }
}
