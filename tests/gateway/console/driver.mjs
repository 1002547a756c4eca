// Headless Chromium for browser.py. Usage: driver.mjs NODE_MODULES
// Each line of input is [selector, method, ...arguments], for Playwright's locator, or with a null
// selector for its page, or with "mouse" for its mouse. Each line of output is {value} or {error},
// and what the page did since.
import {createRequire} from "node:module";
import {createInterface} from "node:readline";

const {chromium} = createRequire(`${process.argv[2]}/`)("playwright-core");
const browser = await chromium.launch({executablePath: "/usr/bin/chromium"});
const page = await browser.newPage({viewport: {width: 1280, height: 1000}});
page.setDefaultTimeout(60_000);

const requests = [], faults = [];
page.context().on("request", (request) => requests.push(request.url()));
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => {  // Chromium logs every refusal of the policy here.
  const isStatus = message.text().startsWith("Failed to load resource");
  if (message.type() === "error" && !isStatus) faults.push(message.text());
});

for await (const line of createInterface({input: process.stdin})) {
  const [selector, method, ...given] = JSON.parse(line);
  const target = selector === "mouse" ? page.mouse : selector ? page.locator(selector) : page;
  const reply = await target[method](...given).then(
    (value) => ({value: ["goto", "reload"].includes(method) ? value?.headers() : value}),
    (error) => ({error: error.message}));
  console.log(JSON.stringify({...reply, requests: requests.splice(0), faults: faults.splice(0)}));
}
await browser.close();
