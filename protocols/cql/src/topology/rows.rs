//! Rewrites the rows of the system tables that list nodes.

use std::net::SocketAddr;

use super::{Topology, ip_bytes, read_ip};
use crate::reply::Rows;
use crate::syntax::{Selection, Selector};
use crate::wire::{Reader, Value, WireError, Writer};

/// A system table that lists nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Local,
    Peers,
    /// ScyllaDB's other ways to reach the nodes, none of which leads through the gateway.
    Routes,
}

/// How to rewrite one result.
#[derive(Debug)]
pub struct Rewrite {
    listing: Listing,
    roles: Roles,
}

/// What each column holds.
#[derive(Debug)]
enum Roles {
    /// By the select list, whatever its aliases.
    Listed(Vec<Role>),
    /// By the names that `*` stood for when it was prepared, for a result that leaves them out.
    Star(Vec<Role>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Address,
    ClientPort,
    HostId,
    Other,
}

impl Role {
    fn of(column: &str) -> Self {
        match column {
            "rpc_address" | "native_address" | "peer" | "preferred_ip" | "broadcast_address"
            | "listen_address" => Self::Address,
            "rpc_port" | "native_port" => Self::ClientPort,
            "host_id" => Self::HostId,
            _ => Self::Other,
        }
    }
}

impl Listing {
    /// Whether every address that is selected arrives as a cell of its own.
    pub fn can_rewrite(selection: &Selection) -> bool {
        let is_address = |column: &String| Role::of(column) == Role::Address;
        let is_disguised = |selector: &Selector| match selector {
            Selector::Column(column) => selection.json && is_address(column),
            Selector::Computed(columns) => columns.iter().any(is_address),
        };
        match selection.selectors.as_slice() {
            [] => !selection.json,
            selectors => !selectors.iter().any(is_disguised),
        }
    }
}

impl Rewrite {
    pub fn new(listing: Listing, selection: &Selection, prepared_columns: &[String]) -> Self {
        let role = |selector: &Selector| match selector {
            Selector::Column(column) => Role::of(column),
            Selector::Computed(_) => Role::Other,
        };
        let roles = match selection.selectors.as_slice() {
            _ if selection.json => Roles::Listed(vec![Role::Other]),
            [] => Roles::Star(roles(prepared_columns)),
            selectors => Roles::Listed(selectors.iter().map(role).collect()),
        };
        Self { listing, roles }
    }

    /// The result's body, from its kind on.
    pub fn apply(&self, rows: &Rows, topology: &Topology) -> Result<Vec<u8>, WireError> {
        let mut body = Writer::default();
        body.raw(rows.head);
        if let (Listing::Routes, _) | (Listing::Peers, Topology::OneNode { .. }) =
            (self.listing, topology)
        {
            body.int(0);
            return Ok(body.0);
        }
        let named = roles(&rows.columns.names());
        let roles = match &self.roles {
            Roles::Star(_) if !named.is_empty() => &named,
            Roles::Star(roles) | Roles::Listed(roles) => roles,
        };
        if roles.len() != rows.columns.count {
            return Err(WireError::Malformed("other columns than were selected"));
        }
        body.int(rows.count as i32);
        for row in rows.decode()? {
            let port = roles.iter().position(|role| *role == Role::ClientPort);
            let port = port.and_then(|at| read_port(row[at]));
            for (role, cell) in roles.iter().zip(&row) {
                let replaced = replace(topology, *role, *cell, port);
                body.value(replaced.as_deref().map_or(*cell, Value::Bytes));
            }
        }
        Ok(body.0)
    }
}

fn roles(columns: &[String]) -> Vec<Role> {
    columns.iter().map(|column| Role::of(column)).collect()
}

fn read_port(cell: Value) -> Option<u16> {
    Reader::new(cell.bytes()?).int().ok()?.try_into().ok()
}

/// The bytes that take a cell's place, if any do. `port` is that of the row's node.
fn replace(topology: &Topology, role: Role, cell: Value, port: Option<u16>) -> Option<Vec<u8>> {
    let port_cell = |port: u16| i32::from(port).to_be_bytes().into();
    Some(match (role, topology) {
        (Role::Address, Topology::PerNode(doors)) => {
            // At 0.0.0.0 drivers turn to another column, as they would without the gateway.
            let ip = read_ip(cell.bytes()?).filter(|ip| !ip.is_unspecified())?;
            let node = SocketAddr::new(ip, port.unwrap_or(doors.node_port()));
            doors.open(node).ip().octets().into()
        }
        (Role::ClientPort, Topology::PerNode(doors)) => port_cell(doors.port(read_port(cell)?)),
        (Role::Address, Topology::OneNode { address, .. }) => ip_bytes(address.ip()),
        (Role::ClientPort, Topology::OneNode { address, .. }) => port_cell(address.port()),
        (Role::HostId, Topology::OneNode { host_id, .. }) => host_id.into(),
        (Role::HostId | Role::Other, _) => return None,
    })
}
