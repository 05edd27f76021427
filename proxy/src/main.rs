fn main() -> std::process::ExitCode {
    shapegate::run()
}
