#[global_allocator]
static ALLOCATOR: sup_io::memory::Allocator = sup_io::memory::Allocator;

fn main() -> std::process::ExitCode {
    sup_builder::main()
}
