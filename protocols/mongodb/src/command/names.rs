//! The commands that the gateway knows. Any other is `unreadable`.

/// A command's usual name, and how it is treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Verb {
    pub name: &'static str,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Find,
    Count,
    Distinct,
    Aggregate,
    Insert,
    Update,
    Delete,
    FindAndModify,
    BulkWrite,

    // These need no pattern.
    Hello,
    Login,
    Logout,
    GetMore,
    KillCursors,
    /// One that only plans.
    Explain,
    Upkeep,
    /// DDL that only adds.
    Create,

    // These do.
    /// Changes the collection that it names, or its indexes.
    Alter,
    Drop,
    Rename,
    /// May remove anything in the database, or beyond it.
    Wipe,
    /// Reads all of a collection or a database, with no plan.
    ReadWhole,
    MapReduce,
    /// Acts on the collection that it names.
    OnCollection,
    Admin,
}

impl Class {
    #[inline]
    pub fn has_statements(self) -> bool {
        self as u8 <= Self::BulkWrite as u8
    }

    pub fn needs_pattern(self) -> bool {
        self.has_statements() || self as u8 >= Self::Alter as u8
    }

    /// Whether plans may differ once it has succeeded.
    pub fn changes_plans(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Alter | Self::Drop | Self::Rename | Self::Wipe
        )
    }

    /// Whether the value of its first key is a collection. In others it may be a user's name.
    pub fn names_collection(self) -> bool {
        matches!(
            self,
            Self::Create | Self::Alter | Self::Drop | Self::MapReduce | Self::OnCollection
        )
    }

    #[inline]
    pub(super) fn filter_key(self) -> Option<&'static str> {
        match self {
            Self::Find => Some("filter"),
            Self::Count | Self::Distinct | Self::FindAndModify => Some("query"),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn update_key(self) -> Option<&'static str> {
        (self == Self::FindAndModify).then_some("update")
    }
}

/// Names are case-sensitive, as they are on the server, which has a few aliases.
#[inline]
pub(crate) fn known(name: &[u8]) -> Option<Verb> {
    let (name, class) = match name {
        b"find" => ("find", Class::Find),
        b"count" => ("count", Class::Count),
        b"distinct" => ("distinct", Class::Distinct),
        b"aggregate" => ("aggregate", Class::Aggregate),
        b"insert" => ("insert", Class::Insert),
        b"update" => ("update", Class::Update),
        b"delete" => ("delete", Class::Delete),
        b"findAndModify" | b"findandmodify" => ("findAndModify", Class::FindAndModify),
        b"bulkWrite" => ("bulkWrite", Class::BulkWrite),
        b"getMore" => ("getMore", Class::GetMore),
        b"hello" | b"isMaster" | b"ismaster" => ("hello", Class::Hello),
        b"commitTransaction" => ("commitTransaction", Class::Upkeep),
        b"buildinfo" => ("buildInfo", Class::Upkeep),
        b"collstats" => ("collStats", Class::Upkeep),
        b"dbstats" => ("dbStats", Class::Upkeep),
        b"datasize" => ("dataSize", Class::ReadWhole),
        b"mapreduce" => ("mapReduce", Class::MapReduce),
        b"deleteIndexes" => ("dropIndexes", Class::Drop),
        b"shardcollection" => ("shardCollection", Class::Rename),
        _ => return listed(name),
    };
    Some(Verb { name, class })
}

fn listed(name: &[u8]) -> Option<Verb> {
    ADMIN_COMMANDS.iter().find_map(|&(class, names)| {
        let name = names.iter().find(|known| known.as_bytes() == name)?;
        Some(Verb { name, class })
    })
}

#[rustfmt::skip]
pub(crate) const ADMIN_COMMANDS: &[(Class, &[&str])] = &[
    (Class::Login, &["saslStart", "saslContinue", "authenticate"]),
    (Class::Logout, &["logout"]),
    (Class::KillCursors, &["killCursors"]),
    (Class::Explain, &["explain"]),
    (Class::Upkeep, &[
        "ping", "abortTransaction", "endSessions", "refreshSessions", "startSession", "killSessions",
        "listCollections", "listIndexes", "listDatabases", "listSearchIndexes", "buildInfo",
        "connectionStatus", "whatsmyuri", "getParameter", "getCmdLineOpts", "atlasVersion", "collStats",
        "dbStats", "serverStatus", "listCommands", "getnonce", "getLastError", "isdbgrid",
    ]),
    (Class::Create, &["create", "createIndexes", "createSearchIndexes"]),
    (Class::Alter, &[
        "collMod", "reIndex", "updateSearchIndex", "cloneCollectionAsCapped", "planCacheSetFilter",
        "planCacheClearFilters",
    ]),
    (Class::Drop, &["drop", "dropIndexes", "dropSearchIndex", "convertToCapped", "emptycapped"]),
    (Class::Rename, &[
        "renameCollection", "shardCollection", "reshardCollection", "unshardCollection",
        "refineCollectionShardKey", "moveCollection",
    ]),
    (Class::Wipe, &["dropDatabase", "applyOps"]),
    (Class::ReadWhole, &["dbHash", "dataSize", "validate"]),
    (Class::MapReduce, &["mapReduce"]),
    (Class::OnCollection, &[
        "compact", "planCacheClear", "planCacheListFilters", "setIndexCommitQuorum",
        "compactStructuredEncryptionData", "cleanupStructuredEncryptionData",
    ]),
    (Class::Admin, &[
        "createUser", "updateUser", "dropUser", "dropAllUsersFromDatabase", "usersInfo",
        "grantRolesToUser", "revokeRolesFromUser", "createRole", "updateRole", "dropRole",
        "dropAllRolesFromDatabase", "rolesInfo", "grantRolesToRole", "revokeRolesFromRole",
        "grantPrivilegesToRole", "revokePrivilegesFromRole", "invalidateUserCache",
        "currentOp", "killOp", "killAllSessions", "killAllSessionsByPattern", "top", "lockInfo",
        "hostInfo", "getLog", "logRotate", "logApplicationMessage", "connPoolStats", "features",
        "getDiagnosticData", "profile", "setProfilingFilterGlobally", "setParameter",
        "getClusterParameter", "setClusterParameter", "getDefaultRWConcern", "setDefaultRWConcern",
        "setQuerySettings", "removeQuerySettings", "setFeatureCompatibilityVersion",
        "setUserWriteBlockMode", "fsync", "fsyncUnlock", "shutdown", "dropConnections",
        "rotateCertificates", "autoCompact", "validateDBMetadata", "filemd5", "configureFailPoint",
        "replSetGetStatus", "replSetGetConfig", "replSetInitiate", "replSetReconfig",
        "replSetStepDown", "replSetStepUp", "replSetFreeze", "replSetMaintenance", "replSetSyncFrom",
        "replSetResizeOplog", "appendOplogNote", "listShards", "addShard", "removeShard",
        "enableSharding", "movePrimary", "moveChunk", "moveRange", "split", "mergeChunks",
        "addShardToZone", "removeShardFromZone", "updateZoneKeyRange", "balancerStart",
        "balancerStop", "balancerStatus", "balancerCollectionStatus", "configureCollectionBalancing",
        "flushRouterConfig", "getShardMap", "getShardVersion", "shardingState", "analyzeShardKey",
        "checkMetadataConsistency",
    ]),
];
