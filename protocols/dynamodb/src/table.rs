//! Tables by name and by ARN.

/// The account, and the region if it is known, whose tables the map names by their bare names.
#[derive(Clone, Debug, Default)]
pub struct Home {
    pub account: Option<String>,
    pub region: Option<String>,
}

impl Home {
    /// The name by which the map knows a table, given its name or the ARN of it or of a part of it.
    ///
    /// Any ARN that is not known to be at home stays one: another account's `shop` is not ours.
    pub fn resource<'a>(&self, given: &'a str) -> &'a str {
        let Some(arn) = Arn::parse(given) else {
            return given;
        };
        let at_home = self.account.as_deref() == Some(arn.account)
            && self
                .region
                .as_deref()
                .is_none_or(|region| region == arn.region);
        if at_home { arn.table } else { arn.of_table }
    }
}

/// A table's name without its account and region.
pub fn bare_name(given: &str) -> &str {
    Arn::parse(given).map_or(given, |arn| arn.table)
}

struct Arn<'a> {
    region: &'a str,
    account: &'a str,
    table: &'a str,
    /// Without the stream, backup or index that may follow.
    of_table: &'a str,
}

impl<'a> Arn<'a> {
    /// Reads `arn:PARTITION:dynamodb:REGION:ACCOUNT:table/NAME`, and skips what follows.
    fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.strip_prefix("arn:")?.splitn(5, ':');
        let (region, account) = (fields.nth(2)?, fields.next()?);
        let path = fields.next()?.strip_prefix("table/")?;
        let table = path.split('/').next()?;
        Some(Self {
            region,
            account,
            table,
            of_table: &text[..text.len() - path.len() + table.len()],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_arn_at_home_is_a_bare_name() {
        let home = Home {
            account: Some("111".into()),
            region: Some("eu-west-2".into()),
        };
        for (given, resource) in [
            ("shop", "shop"),
            (
                "arn:aws:dynamodb:eu-west-2:111:table/shop/stream/2027-01-01T00:00:00",
                "shop",
            ),
            (
                "arn:aws:dynamodb:eu-west-2:222:table/shop/backup/1",
                "arn:aws:dynamodb:eu-west-2:222:table/shop",
            ),
            (
                "arn:aws:dynamodb:us-east-1:111:table/shop",
                "arn:aws:dynamodb:us-east-1:111:table/shop",
            ),
        ] {
            assert_eq!(home.resource(given), resource);
        }
    }
}
