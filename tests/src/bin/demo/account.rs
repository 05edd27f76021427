//! What the demo prints: each step, whether it was allowed, and if not, why.

use std::io::IsTerminal;

use anyhow::{Result, bail};

const DENIAL: &str = "shapegate: denied by rule ";
const STEP_WIDTH: usize = 52;
const REASON_WIDTH: usize = 84;

const BOLD: u8 = 1;
const FAINT: u8 = 2;
const RED: u8 = 31;
const GREEN: u8 = 32;

pub struct Account {
    colour: bool,
}

impl Account {
    pub fn new() -> Self {
        Self {
            colour: std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
        }
    }

    pub fn heading(&self, text: &str) {
        println!("\n{}", self.paint(BOLD, text));
    }

    pub fn note(&self, text: &str) {
        println!("{}", self.paint(FAINT, text));
    }

    /// Opens a group of steps.
    pub fn section(&self, text: &str) {
        println!("\n  {text}");
    }

    /// Tells of one step: a few words on its result, or the error that the driver gave.
    ///
    /// An error that is no denial ends the demo.
    pub fn step(&self, what: &str, outcome: Result<String, String>) -> Result<()> {
        let error = match outcome {
            Ok(result) => {
                let (verdict, result) = (self.paint(GREEN, "allowed"), self.paint(FAINT, &result));
                println!("  {verdict}  {what:STEP_WIDTH$} {result}");
                return Ok(());
            }
            Err(error) => error,
        };
        let denial = error.split_once(DENIAL);
        let Some((rule, reason)) = denial.and_then(|(_, rest)| rest.split_once(": ")) else {
            bail!("{what}: {error}");
        };
        let (verdict, rule) = (self.paint(RED, "denied "), self.paint(RED, rule));
        println!("  {verdict}  {what:STEP_WIDTH$} {rule}");
        for line in wrap(reason) {
            println!("             {}", self.paint(FAINT, &line));
        }
        Ok(())
    }

    fn paint(&self, style: u8, text: &str) -> String {
        if self.colour {
            format!("\x1b[{style}m{text}\x1b[0m")
        } else {
            text.to_owned()
        }
    }
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < REASON_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
