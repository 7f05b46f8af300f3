//! Drives Chromium through its debugging pipe, and records its console errors and network requests.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1150,900";
/// The pipe uses file descriptors 3 and 4. As root, Chromium starts only without its sandbox.
const LAUNCH_SCRIPT: &str =
    r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox "$@"; exec chromium "$@" 3<&0 4>&1 0</dev/null >/dev/null"#;

pub struct Browser {
    child: Child,
    responses: BufReader<ChildStdout>,
    session: Option<Value>,
    last_request_id: u64,
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn new() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH_SCRIPT, "sh"]).args(CHROMIUM_FLAGS.split_whitespace());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let responses = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self {
            child,
            responses,
            session: None,
            last_request_id: 0,
            events: Vec::new(),
            _profile: profile,
        };
        let target = browser.call_method("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser
            .call_method("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call_method(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn send_request(&mut self, method: &str, parameters: Value) -> std::io::Result<()> {
        self.last_request_id += 1;
        let mut message = json!({"id": self.last_request_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes())
    }

    fn receive_message(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.responses.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium has stopped, or is not on PATH");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        assert_ne!(
            message["method"], "Page.javascriptDialogOpening",
            "an input name was executed as a script"
        );
        self.events.extend(message.get("method").map(|_| message.clone()));
        message
    }

    fn call_method(&mut self, method: &str, parameters: Value) -> Value {
        self.send_request(method, parameters).expect("chromium is on PATH");
        loop {
            let message = self.receive_message();
            if message["id"] == self.last_request_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].clone();
            }
        }
    }

    /// Opens a file, and asserts that it requests no other resource.
    pub fn open(&mut self, path: &Path) {
        let url = format!("file://{}", path.display());
        self.events.clear();
        let navigated = self.call_method("Page.navigate", json!({"url": url}));
        assert!(navigated["errorText"].is_null(), "{url}: {navigated}");
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            self.receive_message();
        }
        assert_eq!(self.evaluate_script("location.href"), url);
        let requests = self.events.iter().filter(|event| event["method"] == "Network.requestWillBeSent");
        let request_urls = requests.map(|event| event["params"]["request"]["url"].as_str().unwrap());
        assert_eq!(
            request_urls.filter(|request_url| !request_url.starts_with("data:")).collect::<Vec<_>>(),
            [url]
        );
    }

    /// Returns the value of `script`, and asserts that the page has not logged or thrown anything.
    pub fn evaluate_script(&mut self, script: &str) -> Value {
        let response =
            self.call_method("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(response["exceptionDetails"].is_null(), "{script}: {response}");
        for error_event in ["Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"] {
            assert_eq!(self.events.iter().find(|event| event["method"] == error_event), None);
        }
        response["result"]["value"].clone()
    }

    /// Returns the text of each visible element that matches `selector`.
    pub fn read_texts(&mut self, selector: &str) -> Vec<String> {
        let visible = format!(
            "[...document.querySelectorAll({selector:?})].filter(e => e.getBoundingClientRect().height > 0)"
        );
        serde_json::from_value(self.evaluate_script(&format!("{visible}.map(e => e.textContent.trim())")))
            .unwrap()
    }

    /// Sends a mouse click to the center of the element that matches `selector`.
    pub fn click_element(&mut self, selector: &str) {
        let center = self.evaluate_script(&format!(
            "{{ const e = document.querySelector({selector:?}); e.scrollIntoView({{block: 'center'}});
                const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": center[0], "y": center[1], "button": "left", "clickCount": 1});
            self.call_method("Input.dispatchMouseEvent", event);
        }
    }

    /// Replaces the content of an input field by typing `text`.
    pub fn fill_input(&mut self, selector: &str, text: &str) {
        self.click_element(selector);
        self.evaluate_script("document.activeElement.select()");
        self.call_method("Input.insertText", json!({"text": text}));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        _ = self.send_request("Browser.close", json!({}));
        _ = std::io::copy(&mut self.responses, &mut std::io::sink());
        _ = self.child.wait();
    }
}
