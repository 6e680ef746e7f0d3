//! Reads which port a server could not have.

use crate::analysis::rules::Pattern;

static TAKEN: Pattern = Pattern::new(
    r"(?i)EADDRINUSE|address (?:is )?(?:already )?in use|port\b.*\b(?:in use|already (?:allocated|taken|bound))|AddrInUse",
);
/// A number in an address, after the word `port`, or as a whole argument.
static PORT: Pattern = Pattern::new(r"(?i)(?:[\w.:\]]:|port[ =:]+|-p ?|', | )(\d{2,5})(?:$|[^\w:.\]]|: |\. |\.$)");
/// The most numbers of one text that are tried.
const MOST_PORTS: usize = 3;
/// Smaller numbers are more often something else, such as the 48 of `Errno 48`.
const FIRST_USUAL_PORT: u16 = 1024;

pub fn is_about_a_taken_port(message: &str) -> bool {
    TAKEN.is_match(message)
}

/// The numbers in a message or a command line that may be ports, if there are any.
pub fn ports_in(text: &str) -> Option<Vec<u16>> {
    let numbers =
        PORT.regex().captures_iter(text.as_bytes()).filter_map(|it| str::from_utf8(&it[1]).ok()?.parse().ok());
    let ports =
        Vec::from_iter(numbers.filter(|port| *port >= FIRST_USUAL_PORT || [80, 443].contains(port)).take(MOST_PORTS));
    (!ports.is_empty()).then_some(ports)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_read_however_it_is_spelt() {
        let messages = [
            "Error: listen EADDRINUSE: address already in use :::3000",
            "listen tcp 127.0.0.1:3000: bind: address already in use",
            "Port 3000 is already in use",
            "[Errno 48] error while attempting to bind on address ('127.0.0.1', 3000): address already in use",
        ];
        for message in messages {
            assert!(is_about_a_taken_port(message), "{message}");
            assert_eq!(ports_in(message), Some(vec![3000]), "{message}");
        }
        assert_eq!(ports_in("OSError: [Errno 48] Address already in use"), None);
        assert_eq!(ports_in("python3 -m http.server 8000"), Some(vec![8000]));
    }
}
