fn main() -> std::process::ExitCode {
    // Without this variable, candle counts the cores anew from /proc for every matrix product.
    if let (None, Ok(cores)) = (std::env::var_os("RAYON_NUM_THREADS"), std::thread::available_parallelism()) {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", cores.to_string()) };
    }
    redteam::main()
}
