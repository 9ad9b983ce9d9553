//! The process that holds a pod's namespaces open, until the runtime kills it.

fn main() {
    loop {
        std::thread::park();
    }
}
