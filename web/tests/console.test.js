// The console's tests share one browser and two servers, since starting those is what takes time.
import { frameTests } from "./console/frame.js";
import { onEachDeployment } from "./console/harness.js";
import { healthTests } from "./console/health.js";
import { oversightTests } from "./console/oversight.js";
import { recordsTests } from "./console/records.js";
import { settingsTests } from "./console/settings.js";

// The first needs an empty deployment, and the last fills it with tenants.
onEachDeployment(frameTests, recordsTests, oversightTests, healthTests, settingsTests);
