//! `mongodb+srv://`: the seeds and the options that DNS gives for a name.

use anyhow::{Context, ensure};
use hickory_resolver::TokioResolver;
use hickory_resolver::proto::rr::RData;

use crate::config::{Address, UpstreamUrl};

/// The seeds, sorted so that every replica gives them the same ports, and the URL's options.
pub(super) async fn resolve(url: &UpstreamUrl) -> anyhow::Result<(Vec<Address>, Vec<String>)> {
    let name = &url.hosts.first().context("no name to look up")?.host;
    let resolver = TokioResolver::builder_tokio()?.build()?;
    let service = format!("_mongodb._tcp.{name}.");
    let records = resolver
        .srv_lookup(&service)
        .await
        .with_context(|| format!("cannot look up {service}"))?;
    let targets = records
        .answers()
        .iter()
        .filter_map(|record| match &record.data {
            RData::SRV(srv) => Some((srv.target.to_ascii(), srv.port)),
            _ => None,
        });
    let seeds = seeds(name, targets)?;

    // The TXT record is optional.
    let records = resolver.txt_lookup(format!("{name}.")).await.ok();
    let text = records
        .iter()
        .flat_map(|records| records.answers())
        .find_map(|record| match &record.data {
            RData::TXT(txt) => Some(String::from_utf8_lossy(&txt.txt_data.concat()).into_owned()),
            _ => None,
        });
    Ok((seeds, options(&url.options, &text.unwrap_or_default())))
}

/// DNS is not authenticated, so as in drivers a target must lie in the name's own domain.
fn seeds(name: &str, targets: impl Iterator<Item = (String, u16)>) -> anyhow::Result<Vec<Address>> {
    let domain = name
        .split_once('.')
        .map(|(_, parent)| parent)
        .filter(|parent| parent.contains('.'));
    let domain = format!(".{}", domain.unwrap_or(name));
    let mut seeds = Vec::new();
    for (target, port) in targets {
        let host = target.trim_end_matches('.').to_lowercase();
        ensure!(
            host.ends_with(&domain),
            "DNS gives {host} for {name}, which is outside its domain"
        );
        seeds.push(Address { host, port });
    }
    ensure!(!seeds.is_empty(), "DNS gives no host for {name}");
    seeds.sort();
    Ok(seeds)
}

/// Those of the URL, and those of the record that it does not override.
fn options(own: &[String], record: &str) -> Vec<String> {
    let name = |option: &str| option.split('=').next().unwrap_or_default().to_lowercase();
    let added = record.split('&').filter(|option| {
        matches!(
            name(option).as_str(),
            "authsource" | "replicaset" | "loadbalanced"
        ) && own.iter().all(|own| name(own) != name(option))
    });
    own.iter()
        .cloned()
        .chain(added.map(str::to_owned))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_sorted_and_stay_in_the_domain() {
        let targets = |hosts: [&str; 2]| hosts.map(|host| (host.to_owned(), 27017)).into_iter();
        let found = seeds(
            "db.shop.example",
            targets(["B.shop.example.", "a.shop.example."]),
        )
        .unwrap();
        assert_eq!(
            [&found[0].host, &found[1].host],
            ["a.shop.example", "b.shop.example"]
        );
        assert!(
            seeds(
                "db.shop.example",
                targets(["a.shop.example.", "a.evilshop.example."])
            )
            .is_err()
        );
    }

    #[test]
    fn the_url_overrides_the_record() {
        let merged = options(
            &["authSource=app".to_owned()],
            "authSource=admin&replicaSet=rs0&tls=false",
        );
        assert_eq!(merged, ["authSource=app", "replicaSet=rs0"]);
    }
}
