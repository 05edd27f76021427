//! Every operation of DynamoDB and DynamoDB Streams, and how the gateway reads it.

use shapegate_policy::Kind;

/// An operation that the gateway knows. Any other is unreadable, since the API keeps growing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub name: &'static str,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// One access to items, which is also what a batch or a transaction is made of.
    Single(Access),
    BatchGet,
    BatchWrite,
    TransactGet,
    TransactWrite,
    Statement,
    BatchStatements,
    TransactStatements,
    /// Acts on the whole table that this member of the request names.
    Table(Effect, &'static str),
    /// A later page of a stream.
    GetRecords,
    /// Its reply gives a table's keys.
    DescribesTable,
    /// Would lead a client round the gateway.
    Discovery,
    /// Reads metadata, or only adds.
    Harmless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Get,
    Query,
    Scan,
    Search,
    Put,
    Update,
    Delete,
    ConditionCheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reads every item.
    Export,
    /// Follows every change.
    Watch,
    Destroy,
    /// Changes settings, some of which remove an index, a replica or backups.
    Alter,
    /// Destroys nothing by itself, but moves data or changes who may reach it.
    Administer,
}

/// AWS serves some operations from hosts of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Tables,
    Streams,
    Search,
}

macro_rules! operations {
    ($($class:expr => $($name:ident)+;)+) => {
        impl Operation {
            pub fn named(name: &str) -> Option<Self> {
                use {Access::*, Class::*, Effect::*};
                match name {
                    $($(stringify!($name) => Some(Self { name: stringify!($name), class: $class }),)+)+
                    _ => None,
                }
            }

            pub const NAMES: &[&str] = &[$($(stringify!($name)),+),+];
        }
    };
}

operations! {
    Single(Get) => GetItem;
    Single(Query) => Query;
    Single(Put) => PutItem;
    Single(Update) => UpdateItem;
    Single(Delete) => DeleteItem;
    Single(Scan) => Scan;
    Single(Search) => SearchVectors;
    BatchGet => BatchGetItem;
    BatchWrite => BatchWriteItem;
    TransactGet => TransactGetItems;
    TransactWrite => TransactWriteItems;
    Statement => ExecuteStatement;
    BatchStatements => BatchExecuteStatement;
    TransactStatements => ExecuteTransaction;
    Table(Export, "TableArn") => ExportTableToPointInTime;
    Table(Watch, "StreamArn") => GetShardIterator;
    GetRecords => GetRecords;
    Table(Destroy, "TableName") => DeleteTable;
    Table(Destroy, "BackupArn") => DeleteBackup;
    Table(Alter, "TableName") => UpdateTable UpdateContinuousBackups;
    Table(Alter, "GlobalTableName") => UpdateGlobalTable;
    Table(Administer, "TableName") => StartBulkPutItems UpdateTimeToLive
        EnableKinesisStreamingDestination DisableKinesisStreamingDestination;
    Table(Administer, "GlobalTableName") => CreateGlobalTable;
    Table(Administer, "ResourceArn") => PutResourcePolicy DeleteResourcePolicy;
    Table(Administer, "BulkOperationArn") => CancelBulkOperation;
    DescribesTable => CreateTable DescribeTable;
    Discovery => DescribeEndpoints;
    Harmless => CreateBackup RestoreTableFromBackup RestoreTableToPointInTime ImportTable
        TagResource UntagResource UpdateContributorInsights UpdateGlobalTableSettings
        UpdateKinesisStreamingDestination UpdateTableReplicaAutoScaling
        DescribeBackup DescribeBulkOperation DescribeContinuousBackups DescribeContributorInsights
        DescribeExport DescribeGlobalTable DescribeGlobalTableSettings DescribeImport
        DescribeKinesisStreamingDestination DescribeLimits DescribeTableReplicaAutoScaling
        DescribeTimeToLive GetResourcePolicy ListBackups ListBulkOperations
        ListContributorInsights ListExports ListGlobalTables ListImports ListTables
        ListTagsOfResource ListStreams DescribeStream;
}

impl Operation {
    /// Reads an `X-Amz-Target`. The prefix must be the operation's own: some servers ignore it.
    pub fn from_target(target: &str) -> Option<Self> {
        let (name, streams) = match target.strip_prefix("DynamoDB_20120810.") {
            Some(name) => (name, false),
            None => (target.strip_prefix("DynamoDBStreams_20120810.")?, true),
        };
        Self::named(name).filter(|operation| (operation.service() == Service::Streams) == streams)
    }

    pub fn service(self) -> Service {
        match self.name {
            "GetRecords" | "GetShardIterator" | "ListStreams" | "DescribeStream" => {
                Service::Streams
            }
            "SearchVectors" => Service::Search,
            _ => Service::Tables,
        }
    }
}

impl Access {
    const ALL: [Self; 8] = [
        Self::Get,
        Self::Query,
        Self::Scan,
        Self::Search,
        Self::Put,
        Self::Update,
        Self::Delete,
        Self::ConditionCheck,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|access| access.name() == name)
    }

    /// What its patterns call it, alone or as a member.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GetItem",
            Self::Query => "Query",
            Self::Scan => "Scan",
            Self::Search => "SearchVectors",
            Self::Put => "PutItem",
            Self::Update => "UpdateItem",
            Self::Delete => "DeleteItem",
            Self::ConditionCheck => "ConditionCheck",
        }
    }

    /// Whether its patterns must give a `key`.
    pub fn needs_key(self) -> bool {
        !matches!(self, Self::Put | Self::Scan | Self::Search)
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Put => Kind::Insert,
            Self::Update => Kind::Update,
            Self::Delete => Kind::Delete,
            _ => Kind::Read,
        }
    }
}

impl Service {
    pub const ALL: [Self; 3] = [Self::Tables, Self::Streams, Self::Search];

    /// The host that serves it in an AWS region.
    pub fn host(self, region: &str) -> String {
        let service = match self {
            Self::Tables => "dynamodb",
            Self::Streams => "streams.dynamodb",
            Self::Search => "search-dynamodb",
        };
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        format!("{service}.{region}.amazonaws.com{country}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_needs_its_own_prefix_and_exact_name() {
        assert!(Operation::from_target("DynamoDB_20120810.Scan").is_some());
        assert!(Operation::from_target("DynamoDBStreams_20120810.GetRecords").is_some());
        for target in [
            "DynamoDBStreams_20120810.Scan",
            "DynamoDB_20120810.GetRecords",
            "DynamoDB_20111205.Scan",
            "DynamoDB_20120810.scan",
            "Scan",
        ] {
            assert_eq!(Operation::from_target(target), None, "{target}");
        }
    }
}
