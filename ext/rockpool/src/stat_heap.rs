use magnus::{Error, RModule, Ruby};

pub fn init(_ruby: &Ruby, _rockpool: RModule) -> Result<(), Error> {
    Ok(())
}
